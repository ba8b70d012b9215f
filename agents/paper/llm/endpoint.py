"""One call to the endpoint that the user named."""

import os
import threading
import time
from dataclasses import dataclass

import openai
from pydantic import BaseModel, Field, ValidationError

from carla_ast.errors import CarlaAstError, InputError

from .settings import KEY_VARIABLE, LlmSettings

_LONGEST_QUOTE = 600


class LlmError(CarlaAstError):
    """The model could not be reached, could not answer, or reached the cap on calls."""


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class Choice(BaseModel):
    """A separate field of reasoning is left out: it is not the answer."""

    message: _Message = _Message()
    finish_reason: str | None = None

    @property
    def text(self) -> str:
        content = self.message.content
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        return content or self.message.refusal or ""

    @property
    def flaw(self) -> str | None:
        if self.finish_reason == "length":
            return "it was cut off at the limit on tokens"
        if self.message.refusal or self.finish_reason == "content_filter":
            return "it was a refusal"
        return None if self.text.strip() else "it was empty"


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[Choice] = Field(max_length=1000)
    usage: _Tokens | None = None


@dataclass
class Spent:
    calls: int = 0
    seconds: float = 0.0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Endpoint:
    """Several threads may call at once."""

    def __init__(self, settings: LlmSettings) -> None:
        self.spent = Spent()
        self._settings, self._key = settings, os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a line break or a character that no key has.")
        key = self._key or "none"
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},  # or one in OPENAI_CUSTOM_HEADERS would replace it
            timeout=settings.timeout,
            max_retries=settings.retries,
        )
        self._takes_temperature, self._lock = True, threading.Lock()

    def call(self, prompt: str) -> Choice:
        settings, spent = self._settings, self.spent
        with self._lock:
            if spent.calls >= settings.max_calls:
                raise LlmError(
                    f"Stopped at the cap of {settings.max_calls:,} calls to the model. The answers so far are cached: "
                    "--resume goes on from them, and --method-arg max_calls=N sets the cap."
                )
            spent.calls += 1
        began = time.monotonic()
        try:
            body = self._post(prompt)
            completion = _Completion.model_validate_json(body)
        except openai.OpenAIError as error:
            hint = f" The key is read from {KEY_VARIABLE}." if isinstance(error, openai.AuthenticationError) else ""
            cause = self.quote(f"{error} {error.__cause__ or ''}")
            raise LlmError(f"{settings.model} at {settings.url} failed: {cause}{hint}") from None
        except ValidationError:
            raise LlmError(f"{settings.url} did not answer with a chat completion: {self.quote(body)}") from None
        tokens = completion.usage or _Tokens()
        with self._lock:
            spent.seconds += time.monotonic() - began
            spent.prompt_tokens += tokens.prompt_tokens or 0
            spent.completion_tokens += tokens.completion_tokens or 0
        return completion.choices[0] if completion.choices else Choice()

    def quote(self, text: str) -> str:
        """The endpoint's words, fit to be printed and stored. Some repeat the key."""
        text = text.replace(self._key, "***") if self._key else text
        half = _LONGEST_QUOTE // 2
        return repr(text.strip() if len(text) <= _LONGEST_QUOTE else f"{text[:half]} [...] {text[-half:]}")

    def _post(self, prompt: str) -> str:
        settings, with_temperature = self._settings, self._takes_temperature
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=str(settings.model),
                messages=[{"role": "user", "content": prompt}],
                extra_body=({"temperature": 0} if with_temperature else {}) | settings.request,
            ).text
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not with_temperature or "temperature" not in str(error).lower():
                raise
        self._takes_temperature = False
        return self._post(prompt)
