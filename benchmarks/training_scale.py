"""Measure the time and memory of training all four tasks on EWT, and on ten times as much data.

The larger corpus consists of copies of EWT's training set in which the rarer words are respelled, so that the
vocabulary grows as it does in real text. Each size is trained by the command, in a process of its own.
Other options go to `nlpstruct train`, as in: training_scale.py --sizes 1 3 --trainer m3n
Only a run without options is recorded.
"""

import argparse
import os
import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from string import ascii_lowercase

from common import QUICK, WORK, ewt, measure_training
from recording import record
from tables import markdown
from timing import in_new_process

RARE = 2
"""Words that occur at most this many times are respelled in each copy."""


def respell(word: str, mark: str) -> str:
    """Replace the letters after the first by `mark`, keeping the word's length, shape and ending."""
    size = min(len(mark), len(word) - 3)
    letters = mark.upper() if word.isupper() else mark
    return word[0] + letters[:size] + word[1 + size :]


def write_corpus(source: Path, size: float, path: Path) -> tuple[int, int]:
    """Write `size` copies of a corpus, and return the numbers of words and of distinct words."""
    import nlpstruct

    sentences = nlpstruct.read(source)
    counts = Counter(word.lower() for sentence in sentences for word in sentence.words)
    rare = [word for word, count in counts.items() if count <= RARE and len(word) > 4 and word.isalpha()]
    written: Counter[str] = Counter()

    def copies() -> Iterator[nlpstruct.Sentence]:
        rng, marks = random.Random(0), {}
        for number in range(round(size * len(sentences))):
            if number and number % len(sentences) == 0:
                marks = {word: "".join(rng.choices(ascii_lowercase, k=3)) for word in rare}
            sentence = sentences[number % len(sentences)].copy()
            for i, (word, (start, end)) in enumerate(zip(sentence.words, sentence.offsets, strict=True)):
                if (mark := marks.get(word.lower())) and sentence.text[start:end] == word:
                    sentence.words[i] = new = respell(word, mark)
                    sentence.text = sentence.text[:start] + new + sentence.text[end:]
                    if (lemma := sentence.lemmas[i]) and lemma.lower()[:4] == word.lower()[:4]:
                        stem = new[:4] if lemma[:4] == word[:4] else new[:4].lower()
                        sentence.lemmas[i] = stem + lemma[4:]
            written.update(word.lower() for word in sentence.words)
            yield sentence

    nlpstruct.write(copies(), path)
    return written.total(), len(written)


def train(corpus: Path, options: Sequence[str]) -> tuple[float, float]:
    """Train once, and return the processor seconds and the peak gigabytes."""
    files = "--train", corpus, "--dev", ewt("dev"), "-o", corpus.with_suffix(".model")
    method = "--trainer", "ibt", "--tokeniser", "rules"
    seconds, megabytes = measure_training("tagging,chunking,parsing,srl", *method, *files, *options)
    return seconds, megabytes / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--sizes", type=float, nargs="+", default=[2] if QUICK else [1, 10], help="in multiples of EWT"
    )
    parser.add_argument("--quick", action="store_true", help="a tiny run, which only shows that this works")
    parser.add_argument("--epochs", default="1")
    arguments, options = parser.parse_known_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    (folder := WORK / "training-scale").mkdir(parents=True, exist_ok=True)
    # A run that resumed would be timed too short.
    for old in folder.glob("*.checkpoint"):
        shutil.rmtree(old)
    table = [["Size", "Words", "Distinct words", "Processor seconds", "Ratio", "Peak memory"]]
    baseline = None
    for size in arguments.sizes:
        corpus = folder / f"ewt-{size:g}.conllu"
        words, distinct = in_new_process(partial(write_corpus, ewt("train"), size, corpus))
        seconds, peak = train(corpus, ["--epochs", arguments.epochs, *options])
        baseline = baseline or seconds
        costs = f"{seconds:,.0f}", f"{seconds / baseline:.1f}", f"{peak:.2f} GB"
        table.append([f"{size:g}×", f"{words:,}", f"{distinct:,}", *costs])
    if set(sys.argv[1:]) <= {"--quick"}:
        record("training-scale", {"costs": table})
    else:
        print(markdown(table))


if __name__ == "__main__":
    main()
