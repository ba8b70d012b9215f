"""Reading what a model wrote. It is only ever data, and what is in doubt is refused, not guessed."""

import json
import re

from pydantic import BaseModel

from carla_ast.errors import InputError
from carla_ast.support.strict import validated

from ..plans import PlanLeg

_PLAIN_SIGNS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d", "-")
    | dict.fromkeys("\t\u00a0\u2009\u202f", " ")
    | {"\uff1d": "=", "\uff1a": ":", "\uff0c": ","}
)
_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>")
_MARKUP = re.compile(r"\*\*|[`$\"'{}_]|\\(?:text|mathrm|boxed|quad|[,;! ()\[\]])")
_NUMBER = r"[-+]? ?(?:\d{1,20}(?:\.\d{1,40})?|\.\d{1,40})(?:e[-+]?\d\d?)?"
# Not the beginning of a longer number, a decimal comma, a range or a formula.
_WHOLE_NUMBER = re.compile(rf" *({_NUMBER})(?![.,]?\d|e[-+]?\d|[(²%]| *(?:[-+*/^=×·÷√\\]|(?:to|or)\b) *[-\w(.√])")
_NAMED = re.compile(r"\ba([xy]) *[=:]")
_FARTHEST_APART = 80  # characters between the ax and the ay of one answer
_PAIR = rf"[(\[] *({_NUMBER}) *, *({_NUMBER}) *[)\]]"
_NAMED_PAIR = re.compile(rf"\b(?:ax, *ay[)\]]?|action) *[=:] *{_PAIR}")
_PLAN_OPENING = re.compile(r'\{\s*"legs"\s*:')


class Unreadable(ValueError):
    """Says why, in words that the model is shown when it is asked again."""


class _Plan(BaseModel):
    legs: list[PlanLeg]


def read_acceleration(answer: str) -> tuple[float, float]:
    """The last one that it gives, since a model may try out others as it reasons."""
    text = _MARKUP.sub("", _final_part(answer)).strip()
    named, pair = list(_NAMED.finditer(text)), [re.fullmatch(_PAIR, text), *_NAMED_PAIR.finditer(text)][-1]
    numbers = []
    if pair and (not named or pair.end() > named[-1].end()):
        numbers = list(pair.groups())
    elif len(named) > 1 and _belong_together(named):
        given = {name[1]: _WHOLE_NUMBER.match(text, name.end()) for name in named[-2:]}
        numbers = [number[1] for axis in "xy" if (number := given.get(axis))]
    if len(numbers) != 2:
        raise Unreadable("it does not end with ax and ay as two plain decimal numbers")
    ax, ay = (float(number.replace(" ", "")) for number in numbers)
    return ax, ay


def read_legs(answer: str) -> list[PlanLeg]:
    text = _final_part(answer)
    openings = list(_PLAN_OPENING.finditer(text))
    if not openings:
        raise Unreadable('it holds no JSON object that begins with "legs"')
    try:
        fields, _ = json.JSONDecoder().raw_decode(text, openings[-1].start())
        return validated(_Plan, fields, "the plan").legs
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"its JSON is broken: {error}") from None
    except InputError as error:
        raise Unreadable(str(error)) from None


def _belong_together(named: list[re.Match[str]]) -> bool:
    """Whether the last two are one answer. After an earlier ax, an ay and then an ax are the halves of two."""
    in_order = named[-2][1] == "x" or len(named) == 2
    return in_order and named[-1].start() - named[-2].end() <= _FARTHEST_APART


def _final_part(answer: str) -> str:
    """What follows the thinking, in lower case. Some servers leave out its opening tag."""
    answer = answer.lower()
    if tags := list(_THINKING.finditer(answer)):
        if not tags[-1][1]:
            raise Unreadable("it ends while still thinking")
        answer = answer[tags[-1].end() :]
    return answer.translate(_PLAIN_SIGNS)
