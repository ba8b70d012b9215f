"""The secrets that this process has met, and taking them out of any text that is stored or shown."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, TextIO
from urllib.parse import quote, unquote

MASK = "***"
# The password in user:password@host, with or without a scheme before it.
LOGIN = re.compile(r"""(?:://|(?<![^\s'"=,]))[\w.%+@-]*:(?!//)(?P<secret>[^\s/'"]+)@(?=[\w\[{])(?!sha256:)""")
_SHORTEST = 4  # masking fewer characters would garble every message
_HEAD = 12  # characters by which a secret is known where a message has cut it short

_known: frozenset[str] = frozenset()


def known_secrets() -> frozenset[str]:
    return _known


def remember(*secrets: str) -> None:
    """From now on these are masked, also as a traceback, JSON or an address would spell them."""
    global _known
    for secret in secrets:
        spellings = {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], unquote(secret), *secret.splitlines()}
        spellings.add(quote(secret, safe="", errors="replace"))
        _known |= {spelling for spelling in spellings if len(spelling.strip()) >= _SHORTEST}


def _mask_whole(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def mask(text: str) -> str:
    text = _mask_whole(text)
    for secret in _known:
        head, tail = secret[:_HEAD], secret[_HEAD:]
        first, *others = text.split(head)
        text = MASK.join([first, *(other[_shared_start(other, tail) :] for other in others)])
    return text


def _shared_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def mask_logins(text: str) -> str:
    """Also the password of an address that was never accepted as a setting."""

    def hide(login: re.Match[str]) -> str:
        return login[0] if "{env:" in login[0] else login[0].removesuffix(f"{login['secret']}@") + f"{MASK}@"

    return LOGIN.sub(hide, mask(text))


def masked_stream(chunks: Iterable[str]) -> Iterator[str]:
    """An end that may be the start of a secret waits for the next chunk."""
    waiting = ""
    for chunk in chunks:
        waiting = _mask_whole(waiting + chunk)
        begun = (size for secret in _known for size in range(1, len(secret)) if waiting.endswith(secret[:size]))
        ready = len(waiting) - max(begun, default=0)
        yield mask(waiting[:ready])
        waiting = waiting[ready:]
    yield mask(waiting)


class _MaskedText:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(mask(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def mask_standard_streams() -> None:
    """For what a planner prints while it runs in this process."""
    sys.stdout, sys.stderr = _MaskedText(sys.stdout), _MaskedText(sys.stderr)
