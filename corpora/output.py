"""Writing a built corpus."""

from collections.abc import Sequence
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.runtime.files import atomic_text_file


def write_corpus(sentences: Sequence[Sentence], path: Path, format: str = "conllu") -> str:
    """Write a corpus file, and return a one-line summary of its contents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_text_file(path) as file:
        formats.write(sentences, file, format)
    counts = {
        "sentences": len(sentences),
        "words": sum(map(len, sentences)),
        "predicates": sum(len(sentence.frames or ()) for sentence in sentences),
    }
    return f"{path.name}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
