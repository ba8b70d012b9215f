"""Validated settings, with errors that name the place."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic.fields import FieldInfo

from carla_ast.errors import InputError
from carla_ast.support.quantities import Quantity

_MOST_PROBLEMS_SHOWN = 10
# As the context of a validation, it holds each number to its Quantity. What a run has stored is read without it.
FROM_USER = "from the user"


class Strict(BaseModel):
    """Settings that a user types: a misspelt name is an error, its letter case is not."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_given(cls, given: Any, info: ValidationInfo) -> Any:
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
        problems: list[Any] = [
            {"type": "value_error", "loc": (name,), "input": value, "ctx": {"error": doubt}}
            for name, values in matched.items()
            for value, doubt in _doubts(cls.model_fields[name], values, info.context == FROM_USER)
        ]
        if problems:
            raise ValidationError.from_exception_data(cls.__name__, problems)
        return matched


def _doubts(field: FieldInfo, given: Any, from_user: bool) -> Iterator[tuple[Any, str]]:
    quantities = [note for note in field.metadata if from_user and isinstance(note, Quantity)]
    for value in given if isinstance(given, list | tuple) else [given]:
        if isinstance(value, bool):
            types = _types_in(field.annotation)
            if types & {int, float} and bool not in types:
                yield value, "expected a number, not true or false" + "; null turns it off" * (type(None) in types)
        elif quantities:
            most = min(getattr(note, "le", math.inf) for note in field.metadata)
            with contextlib.suppress(TypeError, ValueError, OverflowError):  # the field itself says what is wrong
                if math.isfinite(number := float(value)) and (doubt := quantities[0].up_to(most).doubt_about(number)):
                    yield value, doubt


def _types_in(annotation: Any) -> set[type]:
    own = {annotation} if isinstance(annotation, type) else set()
    return own.union(*map(_types_in, get_args(annotation)))


def validated[Model: BaseModel](model: type[Model], given: Any, place: str, context: str | None = None) -> Model:
    try:
        return model.model_validate(given, context=context)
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
