"""Plain text that a teacher model labels in every layer, as training data for distillation."""

import hashlib
import json
import logging
import random
from collections.abc import Sequence
from pathlib import Path

from nlpstruct import formats
from nlpstruct.batching import batches
from nlpstruct.editing import unescape
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_text_file
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.training.distillation.labels import PART_WORDS, as_documents, label_parts

from . import held_out
from .catalogue import check_build_paths
from .headlines import headlines

logger = logging.getLogger(__name__)

_MIN_WORDS, _MAX_WORDS, _SHORT_SENTENCE = 3, 70, 12

_Paragraph = tuple[tuple[str, ...], ...]
"""The words of each sentence."""


def build(corpora: Path, output: Path, text: Path, teacher: str, words: int, jobs: int = 1) -> list[str]:
    """Label about `words` words of the .txt files in `text`, as numbered parts in the folder open-text.

    Every part is a random sample of the paragraphs, and each paragraph is a document. Text from the dev and
    test files in `output` is left out, as is EWT's. A repeated run keeps the parts that already exist.
    """
    check_build_paths(corpora, held_out.SOURCES, output)
    model = Model.open(teacher).with_encoder_options(EncoderOptions(batched=True))
    model.require(["tagging", "chunking", "parsing", "srl"])
    files = [Path(file) for file in formats.find_files([text]) if ".txt" in Path(file).suffixes]
    if not files:
        raise InputError("found no .txt files", str(text))
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    recipe = {"teacher": model.checksum(), "words": words, "unit": "paragraph", "files": digests}
    manifest = output / "open-text.json"
    if not manifest.exists():
        excluded = held_out.HeldOut(corpora, [*output.glob("*dev.conllu"), *output.glob("*test.conllu")])
        paragraphs, sources = _sample(files, words, excluded)
        if not paragraphs:
            raise InputError(f"no paragraph has sentences of {_MIN_WORDS} to {_MAX_WORDS} words", str(text))
        output.mkdir(parents=True, exist_ok=True)
        # `batches` adds 1 to each size.
        groups = batches(paragraphs, lambda paragraph: _size(paragraph) - 1, PART_WORDS)
        parts = [[list(map(" ".join, paragraph)) for paragraph in group] for group in groups]
        with atomic_text_file(manifest) as file:
            json.dump({"recipe": recipe, "sources": sources, "parts": parts}, file)
    saved = json.loads(manifest.read_text("utf-8"))
    folder = output / "open-text"
    if saved["recipe"] != recipe:
        cause = "was built from other text, or with another teacher or number of words"
        raise UsageError(f"{folder} {cause}; delete it and {manifest.name}, or choose another -o")
    numbered = [(folder / f"{n:04}.conllu", part) for n, part in enumerate(saved["parts"], 1)]
    missing = (
        (path, as_documents((map(str.split, paragraph) for paragraph in part), path.stem))
        for path, part in numbered
        if not path.exists()
    )
    for summary in label_parts(Pipeline(model), missing, jobs, headlines):
        logger.info("%s", summary)
    lines = [f"  {name}: {size:,} words" for name, size in saved["sources"].items()]
    total = sum(saved["sources"].values())
    return [
        f"open-text: {total:,} words in {len(numbered):,} files, model-labelled by {Path(teacher).name}",
        *lines,
    ]


def _sample(
    files: Sequence[Path], words: int, excluded: held_out.HeldOut
) -> tuple[list[_Paragraph], dict[str, int]]:
    """Return a sample of distinct paragraphs, and the number of words taken from each file.

    Each file is one genre. It contributes an equal share of the words, or all of its words if it has fewer.
    Questions and short sentences that stand alone are sampled with twice the weight of the others.
    """
    splitter = load("en-fast", "tagging")
    rng = random.Random(0)
    seen: set[_Paragraph] = set()
    genres: dict[str, list[_Paragraph]] = {}
    for file in files:
        lines = formats.open_source(file).text.splitlines()
        documents = splitter.unannotated([" ".join(map(unescape, line.split())) for line in lines])
        split = (tuple(tuple(sentence.words) for sentence in d.sentences) for d in documents)
        usable = [p for p in dict.fromkeys(split) if _is_usable(p, excluded) and p not in seen]
        seen.update(usable)
        genres[str(file)] = sorted(usable, key=lambda p: rng.expovariate(2 if _is_oversampled(p) else 1))
    chosen: list[_Paragraph] = []
    sources: dict[str, int] = {}
    for name in sorted(genres, key=lambda name: sum(map(_size, genres[name]))):
        share = (words - sum(sources.values())) / (len(genres) - len(sources))
        taken = 0
        for paragraph in genres[name]:
            if taken >= share:
                break
            chosen.append(paragraph)
            taken += _size(paragraph)
        sources[name] = taken
    rng.shuffle(chosen)
    return chosen, dict(sorted(sources.items()))


def _size(paragraph: _Paragraph) -> int:
    return sum(map(len, paragraph))


def _is_usable(paragraph: _Paragraph, excluded: held_out.HeldOut) -> bool:
    """Whether a paragraph is mostly words, unlike a table, and has no long or held-out sentence."""
    size, letters = _size(paragraph), sum(word.isalpha() for words in paragraph for word in words)
    if size < _MIN_WORDS or 2 * letters <= size:
        return False
    return all(len(words) <= _MAX_WORDS and words not in excluded for words in paragraph)


def _is_oversampled(paragraph: _Paragraph) -> bool:
    return len(paragraph) == 1 and (len(paragraph[0]) <= _SHORT_SENTENCE or "?" in paragraph[0][-2:])
