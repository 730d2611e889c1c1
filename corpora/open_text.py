"""Plain text that a teacher model labels in every layer, as training data for distillation."""

import hashlib
import json
import logging
import random
from collections.abc import Sequence
from pathlib import Path

from nlpstruct import formats
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_text_file
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.task import sentence_level
from nlpstruct.training.distillation.labels import PART_WORDS, label_parts

from . import held_out
from .catalogue import check_build_paths
from .editing import unescape
from .headlines import headlines

logger = logging.getLogger(__name__)

_MIN_WORDS, _MAX_WORDS, _SHORT_SENTENCE = 3, 45, 12

_Words = tuple[str, ...]


def build(corpora: Path, output: Path, text: Path, teacher: str, words: int, jobs: int = 1) -> list[str]:
    """Label about `words` words of the .txt files in `text`, as numbered parts in the folder open-text.

    Every part is a random sample of the whole. A repeated run keeps the parts that already exist.
    """
    check_build_paths(corpora, held_out.SOURCES, output)
    model = Model.open(teacher).with_encoder_options(EncoderOptions(batched=True))
    model.require(["tagging", "chunking", "parsing", "srl"])
    files = [Path(file) for file in formats.find_files([text]) if ".txt" in Path(file).suffixes]
    if not files:
        raise InputError("found no .txt files", str(text))
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    recipe = {"teacher": model.checksum(), "words": words, "files": digests}
    manifest = output / "open-text.json"
    if not manifest.exists():
        sentences, sources = _sample(files, words, held_out.HeldOut(corpora))
        if not sentences:
            raise InputError(f"no sentence has {_MIN_WORDS} to {_MAX_WORDS} words", str(text))
        output.mkdir(parents=True, exist_ok=True)
        # `batches` adds 1 to each size.
        groups = batches(sentences, lambda words: len(words) - 1, PART_WORDS)
        parts = [[" ".join(words) for words in group] for group in groups]
        with atomic_text_file(manifest) as file:
            json.dump({"recipe": recipe, "sources": sources, "parts": parts}, file)
    saved = json.loads(manifest.read_text("utf-8"))
    folder = output / "open-text"
    if saved["recipe"] != recipe:
        cause = "was built from other text, or with another teacher or number of words"
        raise UsageError(f"{folder} {cause}; delete it and {manifest.name}, or choose another -o")
    numbered = [(folder / f"{n:04}.conllu", part) for n, part in enumerate(saved["parts"], 1)]
    missing = ((path, _sentences(path, part)) for path, part in numbered if not path.exists())
    for summary in label_parts(Pipeline(model, sentence_level(model.tasks)), missing, jobs, headlines):
        logger.info("%s", summary)
    lines = [f"  {name}: {size:,} words" for name, size in saved["sources"].items()]
    total = sum(saved["sources"].values())
    return [
        f"open-text: {total:,} words in {len(numbered):,} files, model-labelled by {Path(teacher).name}",
        *lines,
    ]


def _sample(
    files: Sequence[Path], words: int, excluded: held_out.HeldOut
) -> tuple[list[_Words], dict[str, int]]:
    """Return a sample of distinct sentences, and the number of words taken from each file.

    Each file is one genre. It contributes an equal share of the words, or all of its words if it has fewer.
    Questions and short sentences are sampled with twice the weight of the others.
    """
    splitter = load("en-fast", "tagging")
    rng = random.Random(0)
    seen: set[_Words] = set()
    genres: dict[str, list[_Words]] = {}
    for file in files:
        lines = formats.open_source(file).text.splitlines()
        texts = (" ".join(map(unescape, line.split())) for line in lines)
        split = (tuple(sentence.words) for sentence in splitter.split("\n\n".join(texts)))
        usable = [s for s in dict.fromkeys(split) if _is_usable(s) and s not in seen and s not in excluded]
        seen.update(usable)
        genres[str(file)] = sorted(usable, key=lambda s: rng.expovariate(2 if _is_oversampled(s) else 1))
    chosen: list[_Words] = []
    sources: dict[str, int] = {}
    for name in sorted(genres, key=lambda name: sum(map(len, genres[name]))):
        share = (words - sum(sources.values())) / (len(genres) - len(sources))
        taken = 0
        for sentence in genres[name]:
            if taken >= share:
                break
            chosen.append(sentence)
            taken += len(sentence)
        sources[name] = taken
    rng.shuffle(chosen)
    return chosen, dict(sorted(sources.items()))


def _is_usable(words: _Words) -> bool:
    """Whether a sentence has a usable length and is mostly words, unlike a table or a list of references."""
    return _MIN_WORDS <= len(words) <= _MAX_WORDS and 2 * sum(map(str.isalpha, words)) > len(words)


def _is_oversampled(words: _Words) -> bool:
    return len(words) <= _SHORT_SENTENCE or "?" in words[-2:]


def _sentences(path: Path, lines: list[str]) -> list[Sentence]:
    ordered = enumerate(sorted(map(str.split, lines), key=len), 1)
    return [Sentence(words, id=f"{path.stem}-{number}") for number, words in ordered]
