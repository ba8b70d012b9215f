"""The manual's pages, read as GitHub reads them."""

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    place: str

    @property
    def lines(self):
        return [line for line in self.text.replace("\\\n", " ").splitlines() if line.strip()]


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.relative_to(ROOT).as_posix()
        self.tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        self.spans = [span for token in self.tokens for span in token.children or ()]

    @property
    def blocks(self):
        code = [token for token in self.tokens if token.type in ("fence", "code_block")]
        return [Block(token.info, token.content, f"{self.name}:{token.map[0] + 1}") for token in code]

    @property
    def inline_code(self):
        return [span.content for span in self.spans if span.type == "code_inline"]

    @property
    def links(self):
        return [span.attrs[key] for span in self.spans for key in ("href", "src") if key in span.attrs]

    @property
    def anchors(self):
        titles = [self.tokens[at + 1].content for at, token in enumerate(self.tokens) if token.type == "heading_open"]
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def arguments_of_ours(line):
    """What follows `carla-ast` where the line calls it, and else None."""
    if call := re.match(r"\s*(?:- run: |\$ )?(?:[A-Z_]+=\S+ )*carla-ast (.+)", line):
        return list(takewhile(lambda word: word not in ("|", ">", "&&"), shlex.split(call[1], comments=True)))
    return None


PAGES = {path: Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
