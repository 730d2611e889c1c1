"""The ways in which a treebank expands a token into several words, such as "du" into "de" and "le"."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from nlpstruct.document import Sentence
from nlpstruct.spelling import normalise

from .surface import surface_tokens
from .units import is_address

_MIN_STEM, _MAX_AFFIX = 2, 8
_MIN_STEMS, _MIN_SHARE = 2, 0.05
"""A rule is productive if it applies to so many stems, and to this share of the word types that match it."""


class Rule(NamedTuple):
    """Expands `prefix` + stem + `suffix` into `left` + stem + `right`, in which tabs separate the words."""

    prefix: str
    suffix: str
    left: str
    right: str


class Expansion(NamedTuple):
    """A token's words. `rule` names what gave them, and `host` is the word with the stem, in lower case."""

    words: tuple[str, ...]
    rule: str
    host: str = ""


def folded(words: Sequence[str]) -> str:
    """Return the form in which expansions are stored and compared."""
    return "\t".join(map(normalise, words)).lower()


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any] | None:
    """Return the productive `rules`, the other expansions as `listed`, and the tags of the `known` words."""
    seen, types = set(), set()
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for start, end, first, last in surface_tokens(sentence):
            types.add(token := folded([sentence.text[start:end]]))
            if last - first > 1:
                seen.add((token, folded(sentence.words[first:last])))
        for word, upos in zip(sentence.words, sentence.upos, strict=True):
            tags[folded([word])][upos or "X"] += 1
    if not seen:
        return None
    induced = {pair: _induce(*pair) for pair in sorted(seen)}
    stems = Counter(filter(None, induced.values()))
    matches = Counter(affixes for token in types for affixes in _affixes(token))
    rules = {
        rule for rule, count in stems.items() if count >= max(_MIN_STEMS, _MIN_SHARE * matches[rule[:2]])
    }
    listed = defaultdict(list)
    for (token, words), rule in induced.items():
        if rule not in rules:
            listed[token].append(words)
    # Words that occur once stay unknown, so that training learns what to do with a new stem.
    known = {word: counts.most_common(1)[0][0] for word, counts in tags.items() if counts.total() > 1}
    return {"rules": sorted(rules), "listed": dict(listed), "known": known if rules else {}}


def merge_states(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    listed = {
        token: sorted({*old["listed"].get(token, ()), *new["listed"].get(token, ())})
        for token in old["listed"] | new["listed"]
    }
    rules = sorted(set(map(tuple, [*old["rules"], *new["rules"]])))
    return {"rules": rules, "listed": listed, "known": new["known"] | old["known"]}


def _induce(token: str, words: str) -> Rule | None:
    """Return the rule whose stem is the longest string that the token shares with one of its words."""
    at, within, size = SequenceMatcher(None, token, words, autojunk=False).find_longest_match()
    rule = Rule(token[:at], token[at + size :], words[:within], words[within + size :])
    return rule if size >= _MIN_STEM and max(map(len, rule[:2])) <= _MAX_AFFIX else None


def _affixes(token: str) -> Iterator[tuple[str, str]]:
    """Yield each (prefix, suffix) that leaves a stem."""
    for start in range(min(_MAX_AFFIX, len(token) - _MIN_STEM) + 1):
        for end in range(max(len(token) - _MAX_AFFIX, start + _MIN_STEM), len(token) + 1):
            yield token[:start], token[end:]


class MultiwordRules:
    """Applies the state that `build_state` learnt."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._listed: Mapping[str, Sequence[str]] = state["listed"]
        self._rules: dict[tuple[str, str], list[Rule]] = defaultdict(list)
        for rule in state["rules"]:
            self._rules[rule[0], rule[1]].append(Rule(*rule))

    def expansions(self, token: str) -> list[Expansion]:
        if is_address(token):
            return []
        form = normalise(token)
        lower = form.lower()
        found = [Expansion(tuple(words.split("\t")), words) for words in self._listed.get(lower, ())]
        cased = form if len(form) == len(lower) else lower
        for prefix, suffix in filter(self._rules.__contains__, _affixes(lower)):
            stem = cased[len(prefix) : len(cased) - len(suffix)]
            for rule in self._rules[prefix, suffix]:
                words = tuple(f"{rule.left}{stem}{rule.right}".split("\t"))
                found.append(Expansion(words, "\n".join(rule), words[rule.left.count("\t")].lower()))
        usable = (option for option in found if len(option.words) > 1 and all(map(str.strip, option.words)))
        return [option._replace(words=_spelt_like(option.words, token)) for option in usable]


def _spelt_like(words: tuple[str, ...], token: str) -> tuple[str, ...]:
    """Return the token's own characters if the words spell it, and otherwise give them its capitals."""
    joined = "".join(words)
    if len(joined) == len(token) and joined.lower() == folded([token]):
        pieces = []
        for word in words:
            pieces.append(token[: len(word)])
            token = token[len(word) :]
        return tuple(pieces)
    if token.isupper() and len(token) > 1:
        return tuple(map(str.upper, words))
    if token[0].isupper():
        return (words[0][0].upper() + words[0][1:], *words[1:])
    return words
