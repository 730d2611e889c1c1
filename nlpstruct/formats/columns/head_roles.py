"""Columns of roles that mark only each argument's head word, as in CoNLL-2009 and Universal Propositions."""

from collections.abc import Callable, Mapping, Sequence

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.columns import role_columns
from nlpstruct.semantics.head_words import head_of

_PREDICATE_LABELS = ("V", "C-V")


def read_frames(
    sentence: Sentence, rolesets: Mapping[int, str | None], columns: Sequence[Sequence[str]]
) -> list[Frame]:
    """Pair the predicates with the columns in order. A column in BIO form gives spans."""
    if len(columns) != len(rolesets):
        cause = f"roles: expected a column for each of {len(rolesets)} predicates, found {len(columns)}"
        raise InputError(cause, sentence.source, sentence.line)
    frames = []
    for (predicate, roleset), cells in zip(rolesets.items(), columns, strict=True):
        if role_columns.is_bio(cells):
            frames.append(role_columns.read_frame(sentence, predicate, cells, sentence.line or 0))
            frames[-1].roleset = roleset
        else:
            roles = [(word, label) for word, cell in enumerate(cells) for label in cell.split("|")]
            frames.append(build_frame(sentence, predicate, roleset, roles))
    return frames


def build_frame(
    sentence: Sentence, predicate: int, roleset: str | None, roles: Sequence[tuple[int, str]]
) -> Frame:
    """Build a frame from (head word, label) pairs. Any word, even the predicate, may have several roles."""
    words = {predicate, *(word for word, label in roles if label in _PREDICATE_LABELS)}
    arguments = [
        Span(sentence, word, word + 1, role_columns.long_label(label), head_word=word)
        for word, label in sorted(roles, key=lambda role: role[0])
        if label not in ("", "_", *_PREDICATE_LABELS)
    ]
    return Frame(sentence, predicate, tuple(sorted(words)), roleset, arguments)


def write_frame(frame: Frame, spell: Callable[[str], str] = str, mark_predicate: bool = False) -> list[str]:
    """Return a frame's column. With `mark_predicate`, its own words get `V` and `C-V`."""
    labels: list[list[str]] = [[] for _ in frame.sentence.words]
    for argument in frame.arguments:
        labels[head_of(argument)].append(checked(spell(argument.label), frame))
    if mark_predicate:
        for word in frame.predicate_tokens:
            if not labels[word]:
                labels[word].append("V" if word == frame.predicate else "C-V")
    return ["|".join(own) or "_" for own in labels]


def checked(label: str, frame: Frame) -> str:
    if "|" in label or label.split() != [label]:
        cause = f"a column of head-word roles cannot hold the label {label!r}; write jsonl instead"
        raise InputError(cause, frame.sentence.source, frame.sentence.line)
    return label
