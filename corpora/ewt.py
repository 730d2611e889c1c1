"""The English Web Treebank with every layer: UD's trees, PropBank's roles, and chunks derived by rules."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.files import atomic_path
from nlpstruct.output import write_corpus

from .catalogue import check_build_paths
from .chunk_rules import derive_chunks
from .propbank import Skeleton, read_rolesets, read_skeletons
from .quotations import speaker_last

TREEBANK = {split: f"ud-english-ewt/en_ewt-ud-{split}.conllu" for split in ("train", "dev", "test")}
SKELETONS = "propbank/propbank-release-ewt.tar.gz"
FRAME_FILES = "propbank/propbank-frames-3.1.tar.gz"
_NEW_DOCUMENT = re.compile(r"#\s*newdoc id\s*=\s*(\S+)")

_NO_SKELETON = "that PropBank lacks"
_SENTENCE_MISMATCH = "that PropBank splits into a different number of sentences"


@dataclass
class SplitReport:
    """The counts for one split. Skipped documents and their sentences are counted by reason."""

    sentences: int = 0
    joined: int = 0
    predicates: int = 0
    chunks: int = 0
    documents_left_out: Counter[str] = field(default_factory=Counter)
    sentences_left_out: Counter[str] = field(default_factory=Counter)
    length_mismatches: int = 0


@dataclass
class Report:
    """How many sentences a build joined with PropBank, and how many it left out."""

    splits: dict[str, SplitReport]
    rolesets: int

    def lines(self) -> list[str]:
        lines = []
        for name, split in self.splits.items():
            lines.append(
                f"{name}: joined {split.joined:,} of {_count(split.sentences, 'sentence')}, "
                f"with {_count(split.predicates, 'predicate')} and {_count(split.chunks, 'chunk')}"
            )
            for reason, documents in split.documents_left_out.items():
                sentences = _count(split.sentences_left_out[reason], "sentence")
                lines.append(f"  left out {_count(documents, 'document')} ({sentences}) {reason}")
            if split.length_mismatches:
                sentences = _count(split.length_mismatches, "sentence")
                lines.append(f"  left out {sentences} that PropBank splits into a different number of words")
        if any(split.joined < split.sentences for split in self.splits.values()):
            lines.append("Sentences left out keep their tags and trees; their roles and chunks are unknown.")
        return [*lines, f"{_count(self.rolesets, 'roleset')}. Chunks are derived by rules from Penn trees."]


def build(corpora: Path, output: Path) -> Report:
    """Write the three splits, train-quotations.conllu and rolesets.json into the folder `output`."""
    check_build_paths(corpora, (*TREEBANK.values(), SKELETONS, FRAME_FILES), output)

    # Nothing is written until everything is read, so a damaged source leaves an earlier build intact.
    splits, reports = read_splits(corpora)
    rolesets = read_rolesets(corpora / FRAME_FILES)
    splits["train-quotations"] = [new for sentence in splits["train"] for new in speaker_last(sentence)]

    for split, sentences in splits.items():
        write_corpus(sentences, output / f"{split}.conllu")
    with atomic_path(output / "rolesets.json") as path:
        path.write_text(json.dumps(rolesets) + "\n", encoding="utf-8")
    return Report(reports, len(rolesets))


def read_splits(corpora: Path) -> tuple[dict[str, list[Sentence]], dict[str, SplitReport]]:
    """Return the sentences of each split, with their roles and chunks, and its counts."""
    skeletons = read_skeletons(corpora / SKELETONS)
    splits = {split: list(formats.read(corpora / name)) for split, name in TREEBANK.items()}
    return splits, {split: _join(sentences, skeletons) for split, sentences in splits.items()}


def _join(sentences: list[Sentence], skeletons: Mapping[str, list[Skeleton]]) -> SplitReport:
    """Add frames and chunks to each sentence that aligns with a PropBank skeleton."""
    report = SplitReport(len(sentences))
    for sentence in sentences:
        sentence.frames = sentence.chunks = None
    for sentence, skeleton in aligned(sentences, skeletons, report):
        sentence.frames = skeleton.frames(sentence)
        sentence.chunks = [Span(sentence, *chunk) for chunk in derive_chunks(skeleton.tree())]
        report.joined += 1
        report.predicates += len(sentence.frames)
        report.chunks += len(sentence.chunks)
    return report


def aligned(
    sentences: list[Sentence], skeletons: Mapping[str, list[Skeleton]], report: SplitReport
) -> Iterator[tuple[Sentence, Skeleton]]:
    """Yield each sentence that has a skeleton, with that skeleton. The others are counted in `report`."""
    for name, document in _group_by_document(sentences):
        if len(skeletons.get(name, ())) != len(document):
            reason = _SENTENCE_MISMATCH if name in skeletons else _NO_SKELETON
            report.documents_left_out[reason] += 1
            report.sentences_left_out[reason] += len(document)
            continue
        for sentence, skeleton in zip(document, skeletons[name], strict=True):
            if len(sentence) == len(skeleton.rows):
                yield sentence, skeleton
            else:
                report.length_mismatches += 1


def _group_by_document(sentences: Iterable[Sentence]) -> list[tuple[str, list[Sentence]]]:
    documents: list[tuple[str, list[Sentence]]] = []
    for sentence in sentences:
        if names := [match[1] for line in sentence.comments if (match := _NEW_DOCUMENT.match(line))]:
            documents.append((names[0], []))
        elif not documents:
            raise InputError("expected a '# newdoc id' comment", sentence.source, sentence.line)
        documents[-1][1].append(sentence)
    return documents


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
