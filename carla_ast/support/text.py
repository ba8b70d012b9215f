"""Another program's words, made fit for a terminal, a page or a file."""

import re

# Control codes but tab and newline, marks that reorder or break a line, surrogates, and what XML forbids.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RAW_BYTES = range(0xDC80, 0xDD00)  # how Python holds the bytes that were not UTF-8


def visible(text: str) -> str:
    r"""With each character that is not text spelt out, as in `\x1b`. Doing it again changes nothing."""
    return _INVISIBLE.sub(_spelt_out, re.sub("\r\n?", "\n", text))


def _spelt_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if code < 0x100 or code in _RAW_BYTES else f"\\u{code:04x}"
