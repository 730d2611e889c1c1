"""Finding the constraints that a corpus does not obey, so that a model of it does without them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nlpstruct.document import Sentence
from nlpstruct.roles import is_core, split_label

_MIN_SHARE, _MIN_COUNT = 0.02, 2
"""A constraint is relaxed if so many of the frames that it concerns break it. Fewer may be mistakes."""
_MIN_UNLABELLED_VERBS = 0.2


class Relaxed(NamedTuple):
    """The constraints to do without.

    Attributes:
        repeated: the core roles that a predicate may have several times.
        unlinked: those of the prefixes `R-` and `C-` whose labels do not need the plain role.
        own_argument: whether a predicate may be its own argument.
        optional_verbs: whether a verb that the lexicon lacks may be no predicate.
    """

    repeated: list[str]
    unlinked: list[str]
    own_argument: bool
    optional_verbs: bool

    @classmethod
    def in_corpus(cls, sentences: Sequence[Sentence]) -> "Relaxed":
        uses: Counter[str] = Counter()
        breaches: Counter[str] = Counter()
        own_arguments = verbs = labelled_verbs = 0
        for sentence in sentences:
            frames = sentence.frames or []
            own_arguments += sum(a.head_word == frame.predicate for frame in frames for a in frame.arguments)
            for frame in frames:
                labels = [argument.label for argument in sorted(frame.arguments, key=lambda a: a.start)]
                for label in dict.fromkeys(filter(is_core, labels)):
                    uses[label] += 1
                    breaches[label] += labels.count(label) > 1
                if sentence.partial_roles and not frame.complete:
                    continue
                for position, (prefix, role) in enumerate(map(split_label, labels)):
                    if prefix:
                        uses[prefix] += 1
                        breaches[prefix] += role not in (labels if prefix == "R-" else labels[:position])
            if sentence.frames is not None and not sentence.partial_roles:
                verbs += sentence.upos.count("VERB")
                labelled_verbs += sum(sentence.upos[frame.predicate] == "VERB" for frame in frames)
        broken = [name for name in sorted(uses) if breaches[name] >= max(_MIN_SHARE * uses[name], _MIN_COUNT)]
        return cls(
            list(filter(is_core, broken)),
            [name for name in broken if not is_core(name)],
            own_arguments >= _MIN_COUNT,
            verbs - labelled_verbs > _MIN_UNLABELLED_VERBS * verbs,
        )

    def descriptions(self) -> Iterator[str]:
        """Yield what the model may do, as the end of the sentence "The data shows that …"."""
        if self.repeated:
            yield f"a predicate may have {', '.join(self.repeated)} more than once"
        for prefix in self.unlinked:
            yield f"a label {prefix}X may occur without {'an' if prefix == 'R-' else 'an earlier'} X"
        if self.own_argument:
            yield "a predicate may be its own argument"
        if self.optional_verbs:
            yield "a verb need not be a predicate"
