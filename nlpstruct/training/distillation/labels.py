"""A folder of CoNLL-U files that a teacher fills, and from which an interrupted run resumes."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nlpstruct import formats
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_text_file, file_digest
from nlpstruct.formats.pieces import pieces
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.inference.workers import local_executor
from nlpstruct.output import write_corpus

logger = logging.getLogger(__name__)

PART_WORDS = 50_000
"""The words in each file of labels. An interrupted run loses only the files that were being labelled."""
_MAX_WORDS = 100
"""Longer sentences are mostly lists and tables, and slow to train on."""
_MAX_SENTENCES = 20
"""A longer paragraph is cut, since text may have no blank lines."""
_MANIFEST = "labels.json"


Augment = Callable[[Sequence[Sentence]], Iterable[Sentence]]


def label_parts(
    teacher: Pipeline,
    parts: Iterable[tuple[Path, list[Sentence]]],
    jobs: int = 1,
    augment: Augment | None = None,
) -> Iterator[str]:
    """Write the teacher's analyses of each list of sentences to its path, and yield a summary of each file.

    `augment` derives further sentences from a part's analyses.
    """
    with local_executor(jobs, (teacher, augment)) as workers:
        yield from workers.map(_label_part, parts)


def _label_part(shared: tuple[Pipeline, Augment | None], part: tuple[Path, list[Sentence]]) -> str:
    (teacher, augment), (path, sentences) = shared, part
    labelled = list(teacher.annotate(sentences))
    return write_corpus([*labelled, *augment(labelled)] if augment else labelled, path)


def labelled_parts(folder: Path) -> list[Path]:
    parts = sorted(folder.glob("*.conllu"))
    if not parts:
        raise InputError("found no .conllu files of labels; name the text to label with `text=`", str(folder))
    return parts


def label(
    teacher: Pipeline, text: Iterable[str | Path], folder: Path, encoding: str | None, jobs: int
) -> None:
    """Write the teacher's analyses of the text to numbered files. Files that already exist are kept."""
    files = list(map(Path, formats.find_files(text, without=folder)))
    recipe = {
        "teacher": teacher.model.checksum(),
        "tasks": teacher.tasks,
        "encoding": encoding,
        "unit": "paragraph",
        "files": list(map(file_digest, files)),
    }
    manifest = folder / _MANIFEST
    saved = json.loads(manifest.read_bytes()) if manifest.is_file() else None
    if saved and saved["recipe"] == recipe:
        if saved["parts"] == len(list(folder.glob("*.conllu"))):
            return
    elif any(folder.glob("*.conllu")):
        cause = "this folder has labels of other text, or from another teacher"
        raise UsageError(f"{folder}: {cause}; delete it, or name another with `labels=`")
    folder.mkdir(parents=True, exist_ok=True)
    _write_manifest(manifest, recipe, None)
    groups = batches(_paragraphs(teacher, files, encoding), lambda own: sum(map(len, own)), PART_WORDS)
    parts = ((folder / f"{number:05}.conllu", group) for number, group in enumerate(groups, 1))
    missing = ((path, as_documents(group, path.stem)) for path, group in parts if not path.exists())
    for summary in label_parts(teacher, missing, jobs):
        logger.info("labelled %s", summary)
    count = len(list(folder.glob("*.conllu")))
    if not count:
        raise InputError(f"the text has no sentence of up to {_MAX_WORDS} words")
    _write_manifest(manifest, recipe, count)


def _write_manifest(path: Path, recipe: dict[str, Any], parts: int | None) -> None:
    with atomic_text_file(path) as file:
        json.dump({"recipe": recipe, "parts": parts}, file)


def as_documents(paragraphs: Iterable[Iterable[Sequence[str]]], name: str) -> list[Sentence]:
    """Return the sentences of paragraphs of words, each of which becomes a document."""
    sentences = []
    for number, paragraph in enumerate(paragraphs, 1):
        for place, words in enumerate(paragraph, 1):
            sentences.append(sentence := Sentence(words, id=f"{name}-{number}-{place}"))
            sentence.document, sentence.new_document = f"{name}-{number}", place == 1
    return sentences


def _paragraphs(teacher: Pipeline, files: Sequence[Path], encoding: str | None) -> Iterator[list[list[str]]]:
    for file in files:
        reading = formats.ReadOptions(encoding=encoding, split=teacher.split, need_words=True)
        for piece in filter(None, pieces(file, reading, lambda size: None)):
            paragraph: list[list[str]] = []
            for sentence in teacher.sentences(piece, reading):
                begins = sentence.new_paragraph or sentence.new_document
                if paragraph and (begins or len(paragraph) == _MAX_SENTENCES):
                    yield paragraph
                    paragraph = []
                if 0 < len(sentence) <= _MAX_WORDS:
                    paragraph.append(sentence.words)
            if paragraph:
                yield paragraph
