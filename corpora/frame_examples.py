"""The example sentences of PropBank's frame files. Each annotates one predicate, and no other word."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.editing import unescape
from nlpstruct.output import write_corpus
from nlpstruct.roles import split_label

from . import held_out
from .archives import read_members
from .catalogue import check_build_paths
from .ewt import FRAME_FILES
from .propbank import covered_words, is_well_formed

ARCHIVE = "propbank/propbank-frames-c66e0cc.tar.gz"
"""Unlike version 3.1, whose rolesets EWT uses, these files give their examples' word offsets."""
_RESTRICTED = re.compile(
    r"onto|\bon(\b|\d)|bolt|sms|call ?home|ectb|deft|thyme|sharp|\bme[dc]i?(\b|cal|tmprl|seed)|\b(ewt|etw)\b",
    re.I,
)
"""Matches EWT itself, and the sources whose text is not open: OntoNotes, BOLT and clinical notes."""
_TRACE = re.compile(r"\[?\*.*|0|.*\*.*\*.*")
_ALWAYS_ARGUMENTS = {"not", "n't", "never", "will", "would", "can", "could", "may", "might", "must", "should"}
_MAX_WORDS = 30
"""Longer examples are skipped, because encoding them is slow and yields only one predicate."""


class _Unusable(Exception):
    """Raised to skip an example. The message gives the reason, and completes "left out 12 that ..."."""


def build(corpora: Path, output: Path) -> list[str]:
    """Write frame-examples.conllu, and report why the other examples were left out."""
    check_build_paths(corpora, (ARCHIVE, FRAME_FILES, *held_out.SOURCES), output)
    held_out_sentences = held_out.HeldOut(corpora)
    released = {roleset.get("id"): _roles(roleset) for roleset in _rolesets(corpora / FRAME_FILES)}
    sentences: dict[tuple[str, ...], Sentence] = {}
    left_out: Counter[str] = Counter()
    for roleset in _rolesets(corpora / ARCHIVE):
        name = roleset.get("id", "")
        for number, example in enumerate(roleset.iter("example"), 1):
            try:
                frame = _parse_example(example, name)
                _check_role_numbers(frame, _roles(roleset), released.get(name))
                if frame.sentence.words in held_out_sentences:
                    raise _Unusable("are in EWT's dev or test split")
            except _Unusable as reason:
                left_out[str(reason)] += 1
                continue
            frame.sentence.id = f"{name}-{number}"
            _add_frame(frame, sentences.setdefault(tuple(frame.sentence.words), frame.sentence))
    written = write_corpus(list(sentences.values()), output / "frame-examples.conllu")
    return [written, *(f"  left out {count:,} that {reason}" for reason, count in left_out.most_common())]


def _rolesets(archive: Path) -> Iterator[Element]:
    for _, content in sorted(read_members(archive, ".xml")):
        try:
            yield from ElementTree.fromstring(content).iter("roleset")
        except ElementTree.ParseError:
            continue  # Two of the pinned files are malformed.


def _roles(roleset: Element) -> dict[str, set[str]]:
    """Return the description and the function tag of each numbered role."""
    return {
        f"ARG{role.get('n')}": {role.get(key, "").strip().lower() for key in ("descr", "f")} - {""}
        for role in roleset.iter("role")
    }


def _check_role_numbers(
    frame: Frame, roles: Mapping[str, set[str]], released: Mapping[str, set[str]] | None
) -> None:
    """Raise _Unusable unless each numbered role has the description or the function tag of version 3.1."""
    if released is None:
        raise _Unusable("have a roleset that version 3.1 lacks")
    for role in {split_label(argument.label)[1] for argument in frame.arguments}:
        if not role.startswith("ARGM") and roles.get(role, set()).isdisjoint(released.get(role, ())):
            raise _Unusable("number a role otherwise than version 3.1")


def _parse_example(example: Element, roleset: str) -> Frame:
    """Return the example's frame. Its sentence is new, and does not have the frame in `frames` yet."""
    if _RESTRICTED.search(example.get("src", "")):
        raise _Unusable("come from a corpus that is not open")
    words = example.findtext("text", "").split()
    if any(map(_TRACE.fullmatch, words)):
        raise _Unusable("have traces")
    if len(words) > _MAX_WORDS:
        raise _Unusable(f"have more than {_MAX_WORDS} words")
    sentence = Sentence(list(map(unescape, words)))
    sentence.frames, sentence.partial_roles = [], True
    relations = example.findall("propbank/rel")
    arguments = []
    mismatch = _Unusable("have offsets that do not match their words")
    try:
        tokens = tuple(sorted({int(i) for relation in relations for i in relation.get("relloc", "").split()}))
        if not tokens or [words[i] for i in tokens] != " ".join(r.text or "" for r in relations).split():
            raise mismatch
        for argument in example.iterfind("propbank/arg"):
            start, end = int(argument.get("start", "")), int(argument.get("end", "")) + 1
            if not 0 <= start < end <= len(words) or words[start:end] != (argument.text or "").split():
                raise mismatch
            arguments.append(Span(sentence, start, end, argument.get("type", "").replace("-PNC", "-PRP")))
    except (IndexError, ValueError):
        raise mismatch from None
    frame = Frame(
        sentence, tokens[0], tokens, roleset, sorted(arguments, key=lambda a: a.start), complete=True
    )
    _add_references(frame)
    _check_arguments(frame)
    return frame


def _add_references(frame: Frame) -> None:
    """Add the R- argument that EWT gives to "who" in "people who buy", which older examples omit."""
    words, covered = frame.sentence.words, covered_words(frame)
    for argument in list(frame.arguments):
        if argument.end < frame.predicate and argument.label[3:].isdigit():
            pronoun = argument.end + 1 if words[argument.end] == "," else argument.end
            if pronoun not in covered and words[pronoun] in ("who", "whom", "which", "that"):
                frame.arguments.append(Span(frame.sentence, pronoun, pronoun + 1, f"R-{argument.label}"))
    frame.arguments.sort(key=lambda argument: argument.start)


def _check_arguments(frame: Frame) -> None:
    if not is_well_formed(frame):
        raise _Unusable("have overlapping, repeated or unknown roles")
    covered = covered_words(frame)
    numbered = any(a.label[3:].isdigit() for a in frame.arguments)
    before = range(max(frame.predicate - 2, 0), frame.predicate)
    if not numbered or any(i not in covered and frame.sentence.words[i] in _ALWAYS_ARGUMENTS for i in before):
        raise _Unusable("lack a numbered role, a modal or a negation")


def _add_frame(frame: Frame, sentence: Sentence) -> None:
    """Add the frame to a sentence, which several rolesets may share, unless its predicate has one."""
    others = sentence.frames or []
    if all(other.predicate != frame.predicate for other in others):
        frame.sentence = sentence
        for argument in frame.arguments:
            argument.sentence = sentence
        sentence.frames = sorted([*others, frame], key=lambda frame: frame.predicate)
