"""Secrets in settings. A setting is stored with {env:NAME} in place of each, which is read from the environment."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from carla_ast.errors import InputError
from carla_ast.masking import LOGIN, MASK, remember

_REFERENCE = re.compile(r"\{env:([A-Za-z_][A-Za-z0-9_]*)\}")
_SHELL_REFERENCE = re.compile(r"\$\(|^\$\{?[A-Z_][A-Z0-9_]*\}?$")
_PREFIX = "CARLA_AST_SECRET_"

# Of the words in a setting's name. A likely one counts only at its end, since key_frame and pass_side are no secrets.
_SURE_WORD = re.compile(r"(passw(or)?d|passphrase|secret|credential|api_?key)s?(_|$)|(^|_)(pwd?|authorization|cookie)$")
_LIKELY_WORD = re.compile(
    r"(^|_)(keys?|pass|bearer|sig|signature|pat|jwt|pin|creds|(access|private|auth|licen[cs]e)_?key(_.*)?)$"
    r"|token(s?$|_)|(^|_)auth(_|$)"
)
_ABOUT_A_SECRET = re.compile(r"_(file|path|dir|name|url|type|mode|method|env|var|count|size|length|limit|budget)$")
_HARMLESS_START = re.compile(r"(sort|cache|public|scenario|scene|sample|max|low|high)_")
_SHORTEST_LIKELY, _SHORTEST_ANYWHERE = 6, 8

_SCHEME = r"(?:(?:Bearer|Basic|Token)\s+)?"  # of an Authorization header
_VALUE = _SCHEME + r"""(?P<secret>(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s'"%s]+)"""
_ISSUERS = "sk-|gh[pos]_|github_pat_|glpat-|xox[bp]-|AKIA|AIza|eyJ"  # how well-known keys begin
_PATTERNS = [  # each with the name for a secret that has none of its own
    (LOGIN, "password"),
    (re.compile(r"""://[\w.%+-]*:(?!\d+/)(?P<secret>[^\s@'"]+)@"""), "password"),  # with a slash in it
    (re.compile(r"""https?://(?P<secret>[^\s/:@'"]+)@"""), "login"),
    (re.compile(r"""(?<!\S)(?:-u|--user)[ =]['"]?[^\s:'"]+:(?P<secret>[^\s'"]+)"""), "password"),
    (re.compile(r"[?&;#](?P<name>[\w.-]+)=" + _VALUE % "&#;"), ""),
    (re.compile(r"""(?<![\w.?&;#-])(?P<name>[\w.-]+):?=['"]?""" + _VALUE % ""), ""),  # ROS writes :=
    (re.compile(r"""(?<![^\s'"])(?P<name>--?[\w.-]+)\s+['"]?(?!--)""" + _VALUE % ""), ""),
    (re.compile(r"""(?!^\w+:\w+$)(?<![^'"={])(?P<name>[\w-]+)['"]?:\s*['"]?(?!//)""" + _VALUE % ",}"), ""),
    (re.compile(r"\bBearer\s+(?P<secret>[\w.~+/=-]{8,})"), "token"),
    (re.compile(rf"(?<![\w/.-])(?P<secret>(?:{_ISSUERS})[\w.-]{{16,}})"), "key"),
    (re.compile(r"\b(?P<secret>hf_[A-Za-z0-9]{30,})"), "token"),
]


def conceal(value: Any) -> Any:
    """The same settings, fit to be stored and shown. The secrets that were in them are masked from now on."""
    taken = dict.fromkeys(references_in(value), "")

    def refer(name: str, secret: str) -> str:
        remember(secret, re.sub(f"^{_SCHEME}", "", secret))
        variable = first = _PREFIX + _snake_case(name).upper()
        while taken.setdefault(variable, secret) != secret:
            variable = f"{first}_{len(taken)}"
        return f"{{env:{variable}}}"

    # One that a shell has put in can be found again where it came from. One that was found may be repeated elsewhere.
    return _refer_to(_conceal(_refer_to(value, _secret_environment()), "", refer), taken)


def resolve(value: Any) -> Any:
    """The same settings as their user needs them: with the value of each variable that they refer to."""
    return with_each_text(value, lambda text: _REFERENCE.sub(lambda reference: _variable(reference[1]), text))


def resolve_command(command: str) -> str:
    """A variable's value stays within its word, whatever spaces or quotes it holds."""
    try:
        return shlex.join(resolve(shlex.split(command))) if references_in(command) else command
    except ValueError as error:
        raise InputError(f"Cannot read the command {command!r}: {error}.") from None


def references_in(value: Any) -> list[str]:
    """The names of the variables."""
    return list(dict.fromkeys(_REFERENCE.findall(repr(value))))


def apart_from_secrets(value: Any) -> Any:
    """What is equal for two settings that differ only in their secrets, or in how those were given."""
    return with_each_text(conceal(value), lambda text: _REFERENCE.sub(MASK, text))


def remember_environment() -> None:
    """A planner inherits the environment, and may repeat a secret that it read there."""
    remember(*_secret_environment().values())


def _secret_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_ANYWHERE and name.isidentifier() and _is_secret(name, value)
    }


def _refer_to(value: Any, secrets: Mapping[str, str]) -> Any:
    """`secrets` are by the name of their variable."""

    def replace(text: str) -> str:
        for variable, secret in secrets.items():
            if len(secret) >= _SHORTEST_ANYWHERE and secret in text:
                remember(secret)
                text = re.sub(rf"(?<![\w.-]){re.escape(secret)}(?![\w.-])", f"{{env:{variable}}}", text)
        return text

    return with_each_text(value, replace)


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        was = " It stands for a secret that was not stored: set it, or give the setting again."
        raise InputError(f"The environment variable {name} is not set.{was * name.startswith(_PREFIX)}")
    remember(value)
    return value


def _with_each(value: Any, change: Callable[[Any, Any], Any]) -> Any:
    """`change` takes the key or index, and the item."""
    if isinstance(value, Mapping):
        return {key: change(key, each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(change(index, each) for index, each in enumerate(value))
    return value


def with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    return change(value) if isinstance(value, str) else _with_each(value, lambda _, each: with_each_text(each, change))


def _conceal(value: Any, name: str, refer: Callable[[str, str], str]) -> Any:
    def inside(key: Any, each: Any) -> Any:
        if isinstance(value, Mapping):
            return _conceal(each, f"{key}_{name}" if _is_secret(name, MASK * _SHORTEST_LIKELY) else str(key), refer)
        flag = value[key - 1] if key else None
        is_named = isinstance(flag, str) and (flag.startswith("-") or len(value) == 2) and _is_secret(flag, str(each))
        return _conceal(each, str(flag) if is_named else name, refer)

    # The command line reads a password such as 1234.5678 as a number.
    may_be_secret = type(value) in (str, int) or (type(value) is float and _SURE_WORD.search(_snake_case(name)))
    if may_be_secret and _is_secret(name, str(value)):
        return refer(name, str(value))
    return _conceal_text(value, refer) if isinstance(value, str) else _with_each(value, inside)


def _conceal_text(text: str, refer: Callable[[str, str], str]) -> str:
    for pattern, usual_name in _PATTERNS:
        position = 0
        while found := pattern.search(text, position):
            name, secret, position = usual_name or found["name"], found["secret"], found.start("secret")
            if not _SHELL_REFERENCE.search(secret) and (
                _is_literal(secret) if usual_name else _is_secret(name, secret)
            ):
                reference = refer(name, secret)
                text = text[:position] + reference + text[found.end("secret") :]
                position += len(reference)
    return text


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _is_literal(value: str) -> bool:
    """Not a reference or a path, which only says where the secret is."""
    is_path = os.path.exists(value) and bool({"/", "."} & {*value})  # a bare word may be a folder's name by chance
    return bool(value) and not re.search(r"\{env:|env:\w+\}|^[.~]/", value) and not is_path


def _is_secret(name: str, value: str) -> bool:
    name = _snake_case(name)
    likely = _LIKELY_WORD.search(name) and not _HARMLESS_START.match(name) and len(value) >= _SHORTEST_LIKELY
    return bool(likely or _SURE_WORD.search(name)) and not _ABOUT_A_SECRET.search(name) and _is_literal(value)
