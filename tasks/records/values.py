"""Finding the nodes that hold a given value, and extracting a value from a node."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypedDict

from nlpstruct.metrics.records import normalise_value

from .page import Page
from .tree import BLOCK, IMAGE, IMAGE_SOURCES, LINK, TEXT, Tree, TreeOptions

SOURCES = ("text", *IMAGE_SOURCES, "href")
_DIGITS = re.compile(r"\d+")
_MAX_PREFIXES, LONGEST_TRIM = 20, 60


class Field(TypedDict):
    """How to extract one field. `source` is "text" or the name of an attribute.

    `before` and `after` are the prefixes and suffixes to trim, with 0 for any number and "…" for any text.
    """

    name: str
    source: str
    before: list[str]
    after: list[str]


def kinds_for(source: str) -> tuple[int, ...]:
    """Return the kinds of node that can hold a value from this source."""
    return {"text": (TEXT, BLOCK), "href": (LINK,)}.get(source, (IMAGE,))


class Finder:
    """Finds values in one tree, ignoring differences in white space."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def _nodes(self) -> dict[tuple[str, str], list[int]]:
        tree, nodes = self._tree, defaultdict(list)
        for node, kind in enumerate(tree.kinds.tolist()):
            if kind in (IMAGE, LINK):
                for source in SOURCES[1:]:
                    if value := tree.elements[node][0][1].get(source):
                        nodes[source, normalise_value(value)].append(node)
            elif tree.texts[node]:
                nodes["text", normalise_value(tree.texts[node])].append(node)
        return dict(nodes)

    def exact(self, value: str, source: str) -> list[int]:
        """Return the nodes whose text or attribute equals the value."""
        return self._innermost(self._nodes.get((source, normalise_value(value)), []))

    def containing(self, value: str) -> list[int]:
        """Return the nodes whose text contains the value at word boundaries, and little else."""
        max_length = len(value) + 2 * LONGEST_TRIM
        holders = [
            node for node, text in enumerate(self._tree.texts) if value in text and len(text) <= max_length
        ]
        return self._innermost([node for node in holders if _context(value, self._tree.texts[node])])

    def candidates(self, values: Sequence[str], field: Field) -> list[list[int]]:
        """Return the nodes that may hold each value of a field."""
        matches = [self.exact(value, field["source"]) for value in values]
        if field["source"] != "text":
            others = IMAGE_SOURCES if field["source"] in IMAGE_SOURCES else ()
            return [
                nodes or sorted({n for s in others for n in self.exact(v, s)})
                for v, nodes in zip(values, matches, strict=True)
            ]
        is_trimmed = bool(field["before"] or field["after"])
        return [
            self._innermost(sorted({*nodes, *self.containing(value)})) if is_trimmed or not nodes else nodes
            for value, nodes in zip(values, matches, strict=True)
        ]

    def _innermost(self, nodes: list[int]) -> list[int]:
        return [
            n
            for n, after in zip(nodes, [*nodes[1:], None], strict=False)
            if after is None or after >= self._tree.ends[n]
        ]


def learn_field(name: str, pages: Sequence[Page]) -> Field | None:
    """Learn a field's source and what to trim from it. Return None if none of its values is found."""
    sources: Counter[str] = Counter()
    contexts: list[list[tuple[str, str]]] = []
    for page in pages:
        for value in (record[name] for record in page.records or () if name in record):
            plain = finder(page, TreeOptions())
            if matches := [source for source in SOURCES if plain.exact(value, source)]:
                sources.update(matches)
            elif finder(page, TreeOptions(links=True)).exact(value, "href"):
                sources["href"] += 1
            elif nodes := plain.containing(value):
                sources["text"] += 1
                texts = page.tree(TreeOptions()).texts
                contexts.append([context for node in nodes if (context := _context(value, texts[node]))])
    if not sources:
        return None
    min_count = min(2, sources["text"])
    before = _common_prefixes([[start for start, _ in matches] for matches in contexts], min_count)
    after = [
        text[::-1]
        for text in _common_prefixes([[end[::-1] for _, end in matches] for matches in contexts], min_count)
    ]
    return {"name": name, "source": sources.most_common(1)[0][0], "before": before, "after": after}


def _common_prefixes(starts: list[list[str]], min_count: int) -> list[str]:
    """Return the prefixes to trim: all up to a word that precedes every value, or else the frequent ones."""
    texts = [sorted({_DIGITS.sub("0", text.strip()) for text in matches} - {""}) for matches in starts]
    prefixes = Counter(text for matches in texts for text in matches)
    words = Counter(word for matches in texts for word in sorted({text.split()[-1] for text in matches}))
    if len(prefixes) > 1 and max(words.values()) == len(starts) > max(prefixes.values()):
        return ["…" + words.most_common(1)[0][0][1 - LONGEST_TRIM :]]
    return [text for text, count in prefixes.most_common(_MAX_PREFIXES) if count >= min_count]


def finder(page: Page, shape: TreeOptions) -> Finder:
    cached: Finder = page.cache.setdefault((Finder, shape), Finder(page.tree(shape)))
    return cached


def value_of(tree: Tree, node: int, field: Field) -> str:
    """Return a node's value for a field, without the field's known prefixes and suffixes."""
    text = tree.value(node, field["source"])
    if not (field["before"] or field["after"]):
        return text
    starts, ends = (
        _prefix_pattern(tuple(field["before"])),
        _prefix_pattern(tuple(t[::-1] for t in field["after"])),
    )
    return ends.sub("", starts.sub("", text).strip()[::-1])[::-1].strip() or text


@lru_cache(maxsize=32)
def _prefix_pattern(texts: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern that matches the longest of the prefixes, ending at a word boundary."""
    patterns = (
        (r".*?(?<!\w)" if text.startswith("…") else "")
        + re.sub("0+", r"\\d++", re.escape(text.removeprefix("…")))
        + (r"\b" if text[-1:].isalnum() else "")
        for text in sorted(texts, key=len, reverse=True)
    )
    return re.compile(f"^(?:{'|'.join(patterns)})")


def _context(value: str, text: str) -> tuple[str, str] | None:
    """Return the text before and after the value, or None if it is absent or either side is too long."""
    match = re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(value)}(?!\w|[.,]\d)", text)
    if not match or max(match.start(), len(text) - match.end()) > LONGEST_TRIM:
        return None
    return text[: match.start()], text[match.end() :]
