"""The repository's Markdown pages, taken apart."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix() for glob in ("*.md", "docs/*.md", "examples/**/*.md") for path in ROOT.glob(glob)
)


@dataclass(frozen=True)
class Block:
    """A block of code. Its fence may name the file that it is, or that it is added to: ```toml file=study.toml"""

    place: str
    language: str
    options: dict
    text: str

    @property
    def commands(self):
        """The words of each line, if this is for a shell."""
        if self.language not in ("sh", ""):
            return []
        lines = self.text.replace("\\\n", " ").splitlines()
        return [words for line in lines if (self.language or "iuq " in line) and (words := words_of(line))]


def words_of(line):
    return shlex.split(line, comments=True)


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(*pages):
    found = []
    for page in pages:
        for token in _tokens(page):
            if token.type in ("fence", "code_block"):
                language, *options = token.info.split() or [""]
                place = f"{page}:{token.map[0] + 1}"
                found.append(Block(place, language, dict(each.split("=") for each in options), token.content))
    return found


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [target for token in _inline(page) if (target := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    """The headings' anchors, as GitHub makes them."""
    tokens = _tokens(page)
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
