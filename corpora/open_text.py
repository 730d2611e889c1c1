"""Plain text that a teacher model labels in every layer, for smaller models to learn from."""

import json
import logging
import random
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.model import Model
from nlpstruct.runtime import workers
from nlpstruct.runtime.files import writing

from . import held_out
from .catalogue import require
from .editing import unescaped
from .headlines import headlines
from .output import write_corpus

logger = logging.getLogger(__name__)

PART_WORDS = 50_000
"""A part takes a large teacher about a minute, which is all that an interruption loses."""
_SHORTEST, _LONGEST, _SHORT = 3, 45, 12

_Words = tuple[str, ...]


def build(corpora: Path, output: Path, text: Path, teacher: str, words: int, jobs: int = 1) -> list[str]:
    """Label about `words` words of the .txt files in `text`, as numbered parts in the folder open-text.

    Every part is a random sample of the whole. Parts that are already there are kept.
    """
    require(corpora, held_out.SOURCES, output)
    model = Model.open(teacher)
    model.require(["tagging", "chunking", "parsing", "srl"])
    model.batched = True
    files = [Path(file) for file in formats.find_files([text]) if ".txt" in Path(file).suffixes]
    if not files:
        raise InputError("found no .txt files", str(text))
    recipe = {
        "teacher": model.checksum(),
        "words": words,
        "files": [[f.name, f.stat().st_size] for f in files],
    }
    chosen = output / "open-text.json"
    if not chosen.exists():
        sentences, sources = _choose(files, words, held_out.HeldOut(corpora))
        if not sentences:
            raise InputError(f"no sentence has {_SHORTEST} to {_LONGEST} words", str(text))
        output.mkdir(parents=True, exist_ok=True)
        with writing(chosen) as file:
            json.dump({"recipe": recipe, "sources": sources, "parts": list(_parts(sentences))}, file)
    saved = json.loads(chosen.read_text("utf-8"))
    if saved["recipe"] != recipe:
        cause = "was built from other text, or with another teacher or number of words"
        raise UsageError(f"{output / 'open-text'} {cause}; delete it and {chosen.name}, or choose another -o")
    parts = [(output / "open-text" / f"{n:04}.conllu", part) for n, part in enumerate(saved["parts"], 1)]
    with workers.local(jobs, model) as pool:
        for _, line in pool.each(_label, [part for part in parts if not part[0].exists()]):
            logger.info("%s", line)
    lines = [f"  {name}: {size:,} words" for name, size in saved["sources"].items()]
    total = sum(saved["sources"].values())
    return [
        f"open-text: {total:,} words in {len(parts):,} files, model-labelled by {Path(teacher).name}",
        *lines,
    ]


def _choose(
    files: Sequence[Path], words: int, unseen: held_out.HeldOut
) -> tuple[list[_Words], dict[str, int]]:
    """Distinct sentences, and the number of words that each file gave.

    A file is a genre, and gives an equal share of the words or all that it has. In a file that has more,
    questions and short sentences are twice as likely to be taken as the others.
    """
    splitter, chance = load(tasks="tagging"), random.Random(0)
    seen: set[_Words] = set()
    genres: dict[str, list[_Words]] = {}
    for file in files:
        lines = formats.open_source(file).text.splitlines()
        texts = (" ".join(map(unescaped, line.split())) for line in lines)
        found = (tuple(sentence.words) for sentence in splitter.split("\n\n".join(texts)))
        usable = [s for s in dict.fromkeys(found) if _is_usable(s) and s not in seen and s not in unseen]
        seen.update(usable)
        genres[str(file)] = sorted(usable, key=lambda s: chance.expovariate(2 if _is_favoured(s) else 1))
    chosen: list[_Words] = []
    sources: dict[str, int] = {}
    for name in sorted(genres, key=lambda name: sum(map(len, genres[name]))):
        share, taken = (words - sum(sources.values())) / (len(genres) - len(sources)), 0
        for sentence in genres[name]:
            if taken >= share:
                break
            chosen.append(sentence)
            taken += len(sentence)
        sources[name] = taken
    chance.shuffle(chosen)
    return chosen, dict(sorted(sources.items()))


def _is_usable(words: _Words) -> bool:
    """Tables and lists of references are mostly numbers and punctuation."""
    return _SHORTEST <= len(words) <= _LONGEST and 2 * sum(map(str.isalpha, words)) > len(words)


def _is_favoured(words: _Words) -> bool:
    return len(words) <= _SHORT or "?" in words[-2:]


def _parts(sentences: Sequence[_Words]) -> Iterator[list[str]]:
    """Each sentence as its words with spaces between them."""
    part, size = [], 0
    for sentence in sentences:
        part.append(" ".join(sentence))
        size += len(sentence)
        if size >= PART_WORDS:
            yield part
            part, size = [], 0
    if part:
        yield part


def _label(teacher: Model, part: tuple[Path, list[str]]) -> str:
    path, lines = part
    # In order of length, so that the encoder finds sentences to batch.
    ordered = zip(count(1), sorted(map(str.split, lines), key=len))
    labelled = list(
        Pipeline(teacher).annotate(Sentence(words, id=f"{path.stem}-{n}") for n, words in ordered)
    )
    return write_corpus([*labelled, *headlines(labelled)], path)
