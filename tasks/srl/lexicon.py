"""Which rolesets a word can evoke, and which roles each roleset has."""

import json
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats import open_source
from nlpstruct.scoring.words import Memo, code
from nlpstruct.spelling import normalise

from . import constraints

_pack_row = struct.Struct("=3I").pack
_WORD_CLASSES = {"VERB": "v", "AUX": "v", "NOUN": "n", "PROPN": "n", "ADJ": "j"}


class Sense:
    """One reading of a word: a roleset, or no predicate.

    `row` packs three numbers for the feature table: the sense's hash code, its `kind` (0 for no predicate, or
    else how the lexicon lists it), and whether it is allowed.
    """

    __slots__ = ("roleset", "row")

    def __init__(self, roleset: str | None, code: int, kind: int) -> None:
        self.roleset, self.row = roleset, _pack_row(code, kind, True)


NO_PREDICATE = Sense(None, 0, 0)
_GUESSED, _LISTED = 1, 2


class Readings:
    """A word's senses, alone and with each particle.

    `rows` joins the rows of `senses`, of which the first is NO_PREDICATE. `certain` forbids that
    one, for a verb that the lexicon lacks. After `before`, `particles` maps a sense to its particle's index.
    """

    __slots__ = ("particles", "rows", "senses", "with_particle")

    def __init__(
        self, alone: Sequence[Sense], with_particle: Mapping[str, Sequence[Sense]], certain: bool
    ) -> None:
        self.senses, self.with_particle = alone, with_particle
        self.particles: Mapping[int, int] = {}
        rows = b"".join([sense.row for sense in alone])
        self.rows = _pack_row(0, 0, False) + rows[len(NO_PREDICATE.row) :] if certain else rows

    def before(self, following: Iterable[tuple[int, str]]) -> "Readings":
        """Return a copy that adds the senses whose particle is among the `following` (index, word) pairs."""
        senses, particles = list(self.senses), {}
        for position, word in following:
            for sense in self.with_particle.get(word, ()):
                particles[len(senses)] = position
                senses.append(sense)
        readings = Readings(senses[len(self.senses) :], {}, False)
        readings.senses = senses
        readings.particles = particles
        readings.rows = self.rows + readings.rows
        return readings


def key(word: str) -> str:
    """Return the normalised form under which the lexicon lists a word."""
    return normalise(word).lower()


def build_state(
    sentences: Sequence[Sentence], rolesets: Mapping[str, Any] | None, inherited: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Build the lexicon from the training data, plus the `rolesets` or else a base model's lexicon.

    `senses` maps a word to entries (roleset, particle, word classes).
    """
    senses: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    roles: dict[str, dict[str, str]] = {}
    frames = [(sentence, frame) for sentence in sentences for frame in sentence.frames or ()]
    has_rolesets = any(frame.roleset for _, frame in frames)
    if rolesets and has_rolesets:
        for name, roleset in rolesets.items():
            roles[name] = dict(roleset["roles"])
            for alias, word_class in roleset["aliases"]:
                word, _, particle = key(alias).partition("_")
                if word_class != "l" and "_" not in particle:
                    senses[word][name, particle].add(word_class)
    elif inherited and any(frame.roleset in inherited["roles"] for _, frame in frames):
        roles = {name: dict(listed) for name, listed in inherited["roles"].items()}
        for word, entries in inherited["senses"].items():
            for name, particle, classes in entries:
                senses[word][name, particle].update(classes)
    for sentence, frame in frames:
        at, name = frame.predicate, frame.roleset or ""
        others = [i for i in frame.predicate_tokens if i > at]
        entry = (name, key(sentence.words[others[0]]) if len(others) == 1 else "")
        keys = (key(sentence.lemmas[at] or sentence.words[at]), key(sentence.words[at]))
        if not any(entry in senses.get(word, ()) for word in keys):
            senses[keys[0]][entry].add(_WORD_CLASSES.get(sentence.upos[at] or "", "x"))
        if name in roles:
            for argument in frame.arguments:
                if role := constraints.numbered_role(argument.label):
                    roles[name].setdefault(role, "VSP")
    listed = {
        w: [(*e, "".join(sorted(c))) for e, c in sorted(entries.items())] for w, entries in senses.items()
    }
    return {"senses": listed, "roles": roles, "named": has_rolesets, "verb_tags": _verb_tags(sentences)}


def _verb_tags(sentences: Sequence[Sentence]) -> list[str]:
    """Return the XPOS tags that usually mark a predicate, for use on words without a UPOS."""
    words = Counter(x for s in sentences for u, x in zip(s.upos, s.xpos, strict=True) if x and not u)
    predicates = Counter(s.xpos[frame.predicate] for s in sentences for frame in s.frames or ())
    return sorted(tag for tag, count in words.items() if predicates[tag] >= 0.7 * count)


class Lexicon:
    """Looks up the possible senses of words in the state that `build_state` built."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.roles: Mapping[str | None, Mapping[str, str]] = state["roles"]
        self._senses: Mapping[str, Sequence[tuple[str, str, str]]] = state["senses"]
        self._has_rolesets: bool = state["named"]
        self._optional_verbs: bool = state["optional_verbs"]
        self._verb_tags = frozenset(state["verb_tags"])
        self._readings_cache = Memo(self._build_readings, 20_000)
        self.readings = Memo(self._look_up)
        """The readings for a (word, lemma, UPOS, XPOS), or None if it cannot be a predicate."""

    def guess(self, word: str) -> Sense:
        """Return the sense LEMMA.01, for a predicate that the lexicon lacks."""
        return Sense(f"{'_'.join(key(word).split())}.01" if self._has_rolesets else None, _GUESSED, _GUESSED)

    def _is_verb(self, word: str) -> bool:
        return any("v" in classes for _, _, classes in self._senses.get(word, ()))

    def _look_up(self, tagged: tuple[str, str | None, str | None, str | None]) -> Readings | None:
        word = key(tagged[0])
        lemma = word if tagged[1] in (None, "", tagged[0]) else key(tagged[1] or "")
        upos = tagged[2] or ("VERB" if tagged[3] in self._verb_tags else None)
        if upos != "VERB" and word not in self._senses and lemma not in self._senses:
            return None
        if upos == "VERB" and word.endswith(("ed", "ing", "s")) and not self._is_verb(lemma):
            # The lemmatiser may be off by one letter ("smil"), so try similar lemmas in the lexicon.
            variants = word[: len(lemma) + 1], lemma + "e", lemma[:-1], word[:-2]
            lemma = next(filter(self._is_verb, variants), lemma)
        verb = upos == "VERB" and (word.isalpha() or any(map(str.isalpha, word)))
        form = word if word in self._senses else lemma
        return self._readings_cache[lemma, form, _WORD_CLASSES.get(upos or "", "x"), verb]

    def _build_readings(self, entry: tuple[str, str, str, bool]) -> Readings | None:
        lemma, word, word_class, verb = entry
        matches: dict[tuple[str, str], bool] = {}  # Whether each sense has the right word class.
        for form in (lemma,) if word == lemma else (lemma, word):
            for name, particle, classes in self._senses.get(form, ()):
                matches[name, particle] = word_class in classes or matches.get((name, particle), False)
        senses: dict[str, list[Sense]] = {}
        for (name, particle), class_matches in sorted(matches.items(), key=itemgetter(1), reverse=True):
            listed = senses.setdefault(particle, [])
            rank = 3 if name.endswith(".LV") else min(len(listed), 2)
            kind = _LISTED + class_matches + (2 if particle else 0) + 4 * rank
            listed.append(Sense(name or None, code(f"{name or lemma} {particle}"), kind))
        alone = senses.pop("", [])
        unseen = verb and not alone
        if unseen:
            alone = [self.guess(lemma)]
        if not alone and not senses:
            return None
        return Readings(
            (NO_PREDICATE, *alone), senses, unseen and self._has_rolesets and not self._optional_verbs
        )


def read_rolesets(path: str | Path) -> dict[str, Any]:
    """Read JSON like {"give.01": {"aliases": [["give", "v"], ...], "roles": {"ARG0": "PAG", ...}}, ...}.

    A roleset may also have "thematic_roles": {"ARG0": "agent", ...}.
    """
    source = open_source(path)
    try:
        return {
            name: {
                "aliases": [(str(alias), str(word_class)) for alias, word_class in roleset["aliases"]],
                "roles": {role: str(function) for role, function in roleset["roles"].items()},
                "thematic_roles": {
                    role: str(name) for role, name in roleset.get("thematic_roles", {}).items()
                },
            }
            for name, roleset in json.loads(source.text).items()
        }
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", source.name, error.lineno) from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError('expected each roleset with its "aliases" and its "roles"', source.name) from None
