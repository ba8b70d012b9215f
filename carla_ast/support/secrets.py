"""Secrets in settings. A setting is stored with {env:NAME} in place of each, which is read from the environment."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from carla_ast.errors import InputError
from carla_ast.masking import LOGIN, MASK, remember

_REFERENCE = re.compile(r"\{env:([A-Za-z_][A-Za-z0-9_]*)\}")
_PREFIX = "CARLA_AST_SECRET_"

# A name is judged by its last word, so that api_key is a secret and key_file is not.
_SURE_ENDINGS = ("password", "passwd", "passphrase", "secret", "secrets", "credential", "credentials", "apikey")
_SURE_WORDS = {"pwd", "pw", "authorization", "cookie", "passwords", "creds"}
_LIKELY_WORDS = {"key", "keys", "token", "tokens", "pass", "auth", "bearer", "sig", "signature", "pat", "jwt", "pin"}
_LIKELY_ENDINGS = ("token", "accesskey", "secretkey", "privatekey", "authkey", "licensekey")
_HARMLESS_FIRST_WORDS = {"sort", "cache", "map", "group", "public", "scenario", "scene", "sample", "max", "low", "high"}
_SHORTEST_LIKELY, _SHORTEST_IN_ENVIRONMENT = 6, 8

_VALUE = r"""(?:(?:Bearer|Basic|Token)\s+)?(?P<secret>(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s'"%s]+)"""
_PATTERNS = [  # each with the name for a secret that has none of its own
    (LOGIN, "password"),
    (re.compile(r"""https?://(?P<secret>[^\s/:@'"]+)@"""), "login"),
    (re.compile(r"""(?<!\S)(?:-u|--user)[ =]['"]?[^\s:'"]+:(?P<secret>[^\s'"]+)"""), "password"),
    (re.compile(r"[?&;#](?P<name>[\w.-]+)=" + _VALUE % "&#;"), ""),
    (re.compile(r"""(?<![\w.?&;#-])(?P<name>[\w.-]+)=['"]?""" + _VALUE % ""), ""),
    (re.compile(r"""(?<![^\s'"])(?P<name>--?[\w.-]+)\s+['"]?(?!--)""" + _VALUE % ""), ""),
    (re.compile(r"""(?<![^'"={])(?P<name>[\w-]+)['"]?:\s*['"]?(?!//)""" + _VALUE % ",}"), ""),
    (re.compile(r"\bBearer\s+(?P<secret>[\w.~+/=-]{8,})"), "token"),
    (
        re.compile(r"(?<![\w/.-])(?P<secret>(?:sk-|gh[pos]_|github_pat_|glpat-|xox[bp]-|AKIA|AIza|eyJ)[\w.-]{16,})"),
        "key",
    ),
    (re.compile(r"\b(?P<secret>hf_[A-Za-z0-9]{30,})"), "token"),
]


def conceal(value: Any) -> Any:
    """The same settings, fit to be stored and shown. The secrets that were in them are masked from now on."""
    taken = dict.fromkeys(references_in(value), "")

    def refer(name: str, secret: str) -> str:
        remember(secret, *secret.split()[-1:])
        variable = first = _PREFIX + "_".join(_words(name)).upper()
        while taken.setdefault(variable, secret) != secret:
            variable = f"{first}_{len(taken)}"
        return f"{{env:{variable}}}"

    return _conceal(value, "", refer)


def resolve(value: Any) -> Any:
    """The same settings as their user needs them: with the value of each variable that they refer to."""
    if isinstance(value, str):
        return _REFERENCE.sub(lambda reference: _variable(reference[1]), value)
    return _with_each(value, lambda _, each: resolve(each))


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

    def blank(each: Any) -> Any:
        return _REFERENCE.sub(MASK, each) if isinstance(each, str) else _with_each(each, lambda _, one: blank(one))

    return blank(conceal(value))


def remember_environment() -> None:
    """A planner inherits the environment, and may repeat a secret that it read there."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_IN_ENVIRONMENT and not os.path.isabs(value) and _is_secret(name, value):
            remember(value)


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


def _conceal(value: Any, name: str, refer: Callable[[str, str], str]) -> Any:
    def inside(key: Any, each: Any) -> Any:
        if isinstance(value, Mapping):
            return _conceal(each, f"{key}_{name}" if _is_secret(name, repr(value)) else str(key), refer)
        flag = value[key - 1] if key else None
        is_named = isinstance(flag, str) and (flag.startswith("-") or len(value) == 2) and _is_secret(flag, str(each))
        return _conceal(each, flag if is_named else name, refer)

    if type(value) in (str, int) and _is_secret(name, str(value)):
        return refer(name, str(value))
    return _conceal_text(value, refer) if isinstance(value, str) else _with_each(value, inside)


def _conceal_text(text: str, refer: Callable[[str, str], str]) -> str:
    for pattern, usual_name in _PATTERNS:
        position = 0
        while found := pattern.search(text, position):
            name, secret, position = usual_name or found["name"], found["secret"], found.start("secret")
            if _is_literal(secret) if usual_name else _is_secret(name, secret):
                reference = refer(name, secret)
                text = text[:position] + reference + text[found.end("secret") :]
                position += len(reference)
    return text


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _is_literal(value: str) -> bool:
    """Not a reference of ours or of a shell's, which says where the secret is and must stay readable."""
    return bool(value) and not re.search(r"env:\w+\}|\$\(|^\$\{?[A-Z_][A-Z0-9_]*\}?$|^[.~]/", value)


def _is_secret(name: str, value: str) -> bool:
    if not (words := _words(name)) or not _is_literal(value):
        return False
    if words[-1] in _SURE_WORDS or "".join(words).endswith(_SURE_ENDINGS):
        return True
    likely = words[-1] in _LIKELY_WORDS or words[-1].endswith(_LIKELY_ENDINGS)
    return likely and words[0] not in _HARMLESS_FIRST_WORDS and len(value) >= _SHORTEST_LIKELY
