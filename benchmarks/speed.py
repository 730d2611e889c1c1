"""Words a second beside spaCy on one core, and the time to the first sentence.

Usage: python benchmarks/speed.py [SPACY_MODEL]

SPACY_MODEL is a name or a folder; the default is $SPACY_MODEL, or else en_core_web_sm. Each timing is a
fresh process that warms up on the dev text and then reads the test text once, so no cache has seen it.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sized
from statistics import median

from common import COMMAND, ewt, print_row

ROUNDS = 9
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"), "1")


def paragraphs(split: str) -> tuple[list[str], int]:
    """The raw paragraphs, and the treebank's count of their words."""
    from nlpstruct import formats

    texts: list[str] = []
    words = 0
    for sentence in formats.read(ewt(split)):
        words += len(sentence)
        if sentence.new_paragraph or sentence.new_document:
            texts.append(sentence.text)
        else:
            texts[-1] += " " + sentence.text
    return texts, words


def annotator(system: str, spacy_model: str) -> Callable[[list[str]], Iterable[Sized]]:
    if system == "spacy":
        import spacy

        pipe: Callable[[list[str]], Iterable[Sized]] = spacy.load(spacy_model, exclude=["ner"]).pipe
        return pipe
    if system == "component":
        import spacy

        blank = spacy.blank("en")
        blank.add_pipe("nlpstruct")
        return lambda texts: blank.pipe(texts)
    import nlpstruct

    nlp = nlpstruct.load()
    return lambda texts: (document.sentences for document in nlp.pipe(texts))


def words_per_second(system: str, spacy_model: str) -> float:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    annotate = annotator(system, spacy_model)
    (warm_up, _), (texts, words) = paragraphs("dev"), paragraphs("test")
    sum(map(len, annotate(warm_up[:50])))
    start = time.perf_counter()
    sum(map(len, annotate(texts)))
    return words / (time.perf_counter() - start)


def seconds(command: list[str], **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        command, input=b"Kim gave Lee a book.", capture_output=True, check=True, env=os.environ | environment
    )
    return time.perf_counter() - start


def main(spacy_model: str) -> None:
    speeds: dict[str, list[float]] = {"spacy": [], "nlpstruct": [], "component": []}
    for _ in range(ROUNDS):
        for system, found in speeds.items():
            command = [sys.executable, __file__, spacy_model, system]
            found.append(float(subprocess.check_output(command, env=os.environ | _ONE_THREAD)))
    print_row("system", "words/s", "ratio to spaCy", "ratio to nlpstruct")
    for system, found in speeds.items():
        ratios = (f"{median(found) / median(speeds[other]):.2f}" for other in ("spacy", "nlpstruct"))
        print_row(system, round(median(found)), *ratios)
    peer = [sys.executable, "-c", f"import spacy; spacy.load({spacy_model!r}, exclude=['ner'])(input())"]
    print_row("start-up", "seconds")
    for name, command in {"spacy": peer, "tag": [*COMMAND, "tag"], "--help": [*COMMAND, "--help"]}.items():
        print_row(name, f"{median(seconds(command) for _ in range(5)):.2f}")
    with tempfile.TemporaryDirectory() as empty:
        print_row("tag, first run", seconds([*COMMAND, "tag"], NUMBA_CACHE_DIR=empty))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(words_per_second(sys.argv[2], sys.argv[1]))
    else:
        main(sys.argv[1] if sys.argv[1:] else os.environ.get("SPACY_MODEL", "en_core_web_sm"))
