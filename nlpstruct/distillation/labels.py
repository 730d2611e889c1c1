"""A folder of CoNLL-U files that a teacher fills, and from which an interrupted run resumes."""

import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.pieces import pieces
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.runtime.batching import batches
from nlpstruct.runtime.files import atomic_text_file, file_digest
from nlpstruct.runtime.workers import local_executor

logger = logging.getLogger(__name__)

PART_WORDS = 50_000
"""The words in each file of labels. An interrupted run loses only the files that were being labelled."""
_MAX_WORDS = 100
"""Longer sentences are mostly lists and tables, and slow to train on."""
_MANIFEST = "labels.json"


def labelled_parts(folder: Path) -> list[Path]:
    parts = sorted(folder.glob("*.conllu"))
    if not parts:
        raise InputError("found no .conllu files of labels; name the text to label with --text", str(folder))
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
        "files": list(map(file_digest, files)),
    }
    manifest = folder / _MANIFEST
    saved = json.loads(manifest.read_bytes()) if manifest.is_file() else None
    if saved and saved["recipe"] == recipe:
        if saved["parts"] == len(list(folder.glob("*.conllu"))):
            return
    elif any(folder.glob("*.conllu")):
        cause = "this folder has labels of other text, or from another teacher"
        raise UsageError(f"{folder}: {cause}; delete it, or name another with --labels")
    folder.mkdir(parents=True, exist_ok=True)
    _write_manifest(manifest, recipe, None)
    count, pending = 0, deque[Any]()
    with local_executor(jobs, teacher.model) as workers:
        for count, part in enumerate(batches(_sentences(teacher, files, encoding), len, PART_WORDS), 1):
            if not (path := folder / f"{count:05}.conllu").exists():
                pending.append(workers.submit(_label_part, (teacher.tasks, part, path)))
            while len(pending) >= workers.capacity:
                logger.info("labelled %s", pending.popleft().result())
        for call in pending:
            logger.info("labelled %s", call.result())
    if not count:
        raise InputError(f"the text has no sentence of up to {_MAX_WORDS} words")
    _write_manifest(manifest, recipe, count)


def _write_manifest(path: Path, recipe: dict[str, Any], parts: int | None) -> None:
    with atomic_text_file(path) as file:
        json.dump({"recipe": recipe, "parts": parts}, file)


def _sentences(teacher: Pipeline, files: Sequence[Path], encoding: str | None) -> Iterator[list[str]]:
    for file in files:
        reading = formats.ReadOptions(encoding=encoding, split=teacher.split, need_words=True)
        for piece in filter(None, pieces(file, reading, lambda size: None)):
            yield from (s.words for s in teacher.sentences(piece, reading) if 0 < len(s) <= _MAX_WORDS)


def _label_part(model: Any, work: tuple[list[str], list[list[str]], Path]) -> Path:
    tasks, part, path = work
    # Sorting by length lets a pretrained encoder batch similar sentences.
    sentences = map(Sentence, sorted(part, key=len))
    with atomic_text_file(path) as file:
        formats.write(Pipeline(model, tasks).annotate(sentences), file, "conllu")
    return path
