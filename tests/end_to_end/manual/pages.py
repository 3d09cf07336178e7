"""The manual's pages, parsed."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from media import ROOT

ALL_PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "[!.]*/README.md", "docs/**/*.md")
    for path in ROOT.glob(pattern)
)
GUIDES = [page for page in ALL_PAGES if not page.startswith("docs/benchmarks")]


@dataclass(frozen=True)
class Block:
    """A fenced block."""

    page: str
    line: int
    language: str
    text: str

    def __repr__(self):
        return f"{self.page}:{self.line}"


@cache
def _tree(path):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8")))


def _nodes(page, *types):
    return [node for node in _tree(ROOT / page).walk() if node.type in types]


def blocks_of(page):
    return [Block(page, node.map[0] + 1, node.info, node.content) for node in _nodes(page, "fence")]


def inline_code_of(page):
    return [node.content for node in _nodes(page, "code_inline")]


def links_of(page):
    """Pictures too."""
    return [node.attrs.get("href") or node.attrs["src"] for node in _nodes(page, "link", "image")]


def anchors_of(page):
    """As GitHub makes them of the headings."""
    anchors = []
    for heading in _nodes(page, "heading"):
        title = "".join(node.content for node in heading.walk() if node.type in ("text", "code_inline"))
        anchors.append(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return {f"{name}-{count}" if count else name for name in anchors for count in range(anchors.count(name))}


def tables_of(page):
    """Each is a list of rows, the header first. A row is a list of its cells' Markdown."""
    return [
        [[cell.children[0].content for cell in row.children] for row in table.walk() if row.type == "tr"]
        for table in _nodes(page, "table")
    ]
