"""How a field's values relate to nodes: where a value may stand, and what value a node gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypedDict

from nlpstruct.metrics.records import key_of

from .page import Page
from .tree import BLOCK, IMAGE, IMAGE_SOURCES, LINK, TEXT, Shape, Tree

SOURCES = ("text", *IMAGE_SOURCES, "href")
_DIGITS = re.compile(r"\d+")
_MOST_TRIMS, LONGEST_TRIM = 20, 60


class Field(TypedDict):
    """`source` is "text" or an attribute.

    `before` and `after` are the texts around a value, with 0 for any number and "…" for any text.
    """

    name: str
    source: str
    before: list[str]
    after: list[str]


def kinds_for(source: str) -> tuple[int, ...]:
    return (TEXT, BLOCK) if source == "text" else (LINK,) if source == "href" else (IMAGE,)


class Finder:
    """Finds values on one tree. White space makes no difference."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def _nodes(self) -> dict[tuple[str, str], list[int]]:
        tree, nodes = self._tree, defaultdict(list)
        for node, kind in enumerate(tree.kinds.tolist()):
            if kind in (IMAGE, LINK):
                for source in SOURCES[1:]:
                    if value := tree.elements[node][0][1].get(source):
                        nodes[source, key_of(value)].append(node)
            elif tree.texts[node]:
                nodes["text", key_of(tree.texts[node])].append(node)
        return dict(nodes)

    def whole(self, value: str, source: str) -> list[int]:
        return self._innermost(self._nodes.get((source, key_of(value)), []))

    def within(self, value: str) -> list[int]:
        """The nodes whose text has the value, and not much else, without cutting a word or a number."""
        most = len(value) + 2 * LONGEST_TRIM
        holders = [node for node, text in enumerate(self._tree.texts) if value in text and len(text) <= most]
        return self._innermost([node for node in holders if _around(value, self._tree.texts[node])])

    def candidates(self, values: Sequence[str], field: Field) -> list[list[int]]:
        """For each value of a field, the nodes that it may be."""
        found = [self.whole(value, field["source"]) for value in values]
        if field["source"] != "text":
            others = [source for source in IMAGE_SOURCES if field["source"] in IMAGE_SOURCES]
            return [
                nodes or sorted({n for s in others for n in self.whole(v, s)})
                for v, nodes in zip(values, found, strict=True)
            ]
        is_trimmed = bool(field["before"] or field["after"])
        return [
            self._innermost(sorted({*nodes, *self.within(value)})) if is_trimmed or not nodes else nodes
            for value, nodes in zip(values, found, strict=True)
        ]

    def _innermost(self, nodes: list[int]) -> list[int]:
        return [
            n
            for n, after in zip(nodes, [*nodes[1:], None], strict=False)
            if after is None or after >= self._tree.ends[n]
        ]


def survey_field(name: str, pages: Sequence[Page]) -> Field | None:
    """Where most of the field's values are; None if none is on its page."""
    sources: Counter[str] = Counter()
    contexts: list[list[tuple[str, str]]] = []
    for page in pages:
        for value in (record[name] for record in page.records or () if name in record):
            plain = finder(page, Shape())
            if found := [source for source in SOURCES if plain.whole(value, source)]:
                sources.update(found)
            elif finder(page, Shape(links=True)).whole(value, "href"):
                sources["href"] += 1
            elif nodes := plain.within(value):
                sources["text"] += 1
                texts = page.tree(Shape()).texts
                contexts.append([around for node in nodes if (around := _around(value, texts[node]))])
    if not sources:
        return None
    least = min(2, sources["text"])
    before = _trims([[start for start, _ in found] for found in contexts], least)
    after = [text[::-1] for text in _trims([[end[::-1] for _, end in found] for found in contexts], least)]
    return {"name": name, "source": sources.most_common(1)[0][0], "before": before, "after": after}


def _trims(starts: list[list[str]], least: int) -> list[str]:
    """What recurs before the values: the last word, if that is the same for all, and else whole texts."""
    texts = [sorted({_DIGITS.sub("0", text.strip()) for text in found} - {""}) for found in starts]
    wholes = Counter(text for found in texts for text in found)
    words = Counter(word for found in texts for word in sorted({text.split()[-1] for text in found}))
    if len(wholes) > 1 and max(words.values()) == len(starts) > max(wholes.values()):
        return ["…" + words.most_common(1)[0][0][1 - LONGEST_TRIM :]]
    return [text for text, count in wholes.most_common(_MOST_TRIMS) if count >= least]


def finder(page: Page, shape: Shape) -> Finder:
    found: Finder = page.memory.setdefault((Finder, shape), Finder(page.tree(shape)))
    return found


def value_of(tree: Tree, node: int, field: Field) -> str:
    text = tree.value(node, field["source"])
    if not (field["before"] or field["after"]):
        return text
    starts, ends = _trimmers(tuple(field["before"])), _trimmers(tuple(t[::-1] for t in field["after"]))
    return ends.sub("", starts.sub("", text).strip()[::-1])[::-1].strip() or text


@lru_cache(maxsize=32)
def _trimmers(texts: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the longest of the texts at the start of a string, if that cuts no word."""
    patterns = (
        (r".*?(?<!\w)" if text.startswith("…") else "")
        + re.sub("0+", r"\\d++", re.escape(text.removeprefix("…")))
        + (r"\b" if text[-1:].isalnum() else "")
        for text in sorted(texts, key=len, reverse=True)
    )
    return re.compile(f"^(?:{'|'.join(patterns)})")


def _around(value: str, text: str) -> tuple[str, str] | None:
    match = re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(value)}(?!\w|[.,]\d)", text)
    before, after = (text[: match.start()], text[match.end() :]) if match else ("", "")
    return (before, after) if match and max(len(before), len(after)) <= LONGEST_TRIM else None
