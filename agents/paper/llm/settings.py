"""The --method-arg settings of the methods that ask a model. They are stored with the run, so none is a secret."""

from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, FilePath, model_validator

from carla_ast.search.method import Method

# Not OPENAI_API_KEY, or a key that happens to be set would go to whichever endpoint is named.
KEY_VARIABLE = "CARLA_AST_LLM_KEY"


class LlmSettings(Method):
    model: str | None = Field(None, min_length=1)
    url: str | None = None
    mode: Literal["steps", "plans"] | None = None  # a call for each step or for each episode
    behaviour: str | None = Field(None, min_length=1, max_length=2000)
    prompt: FilePath | None = None
    request: dict[str, Any] = {}  # further fields of each request
    max_calls: int = Field(10_000, ge=0)
    concurrency: int = Field(32, ge=1, le=1000)
    timeout: float = Field(300.0, gt=0)
    retries: int = Field(4, ge=0, le=100)
    cache: Path | None = None

    @property
    def writes_plans(self) -> bool:
        return self.mode == "plans" or (self.mode is None and self.behaviour is not None)

    @model_validator(mode="after")
    def _check_together(self) -> "LlmSettings":
        if self.model_fields_set & set(LlmSettings.model_fields) and not (self.model and self.url):
            raise ValueError("to use a language model, give both model=NAME and url=ADDRESS")
        if self.url:
            address = urlsplit(self.url)
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError("url must be an address such as http://127.0.0.1:8000/v1")
            if address.username or address.password or address.query:
                raise ValueError(f"url is stored with the run, so it may hold no login or query; set {KEY_VARIABLE}")
        if fixed := self.request.keys() & {"model", "messages", "stream", "api_key"}:
            raise ValueError(f"request may not set {', '.join(sorted(fixed))}")
        if self.behaviour and not self.writes_plans:
            raise ValueError("behaviour needs mode=plans")
        return self
