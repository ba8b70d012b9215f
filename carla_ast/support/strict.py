"""Validated settings, with errors that name the place."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from carla_ast.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
_MOST_PROBLEMS_SHOWN = 10


class Strict(BaseModel):
    """Settings that a user types: a misspelt name is an error, its letter case is not."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        matched: dict[str, Any] = {}
        for typed, value in given.items():
            name = str(typed).strip().lower().replace("-", "_")
            if name not in cls.model_fields:
                raise ValueError(f"unknown field {typed!r}; known fields: {', '.join(cls.model_fields) or 'none'}")
            if name in matched:
                raise ValueError(f"field {name!r} is given twice")
            matched[name] = value
        return matched


def validated(model: type[Model], given: Any, place: str) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InputError("\n".join(f"{place}: {problem}" for problem in problems_in(error))) from None


def problems_in(error: ValidationError) -> list[str]:
    # Pydantic also calls a list too short when it has only dropped the wrong items.
    problems = [problem for problem in error.errors() if problem["type"] != "too_short"] or error.errors()
    return [_describe(problem) for problem in problems[:_MOST_PROBLEMS_SHOWN]]


def _describe(problem: Any) -> str:
    field = ".".join(map(str, problem["loc"]))
    text = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float):
        text += f" (got {problem['input']!r:.80})"
    elif problem["input"] is None:
        text += " (it is empty)"
    return f"{field}: {text}" if field else text
