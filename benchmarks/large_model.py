"""Time `en-large` against the same model in PyTorch with 32-bit floats, on one core.

Usage: python benchmarks/large_model.py [--quick]

PyTorch reads the same windows in batches without padding, and both runs include all the heads and decoders.
"""

import resource
import subprocess
import sys
from functools import partial

from common import COMMAND, QUICK
from recording import record
from texts import paragraphs
from timing import Figures, alternate, peak_megabytes, timed, use_one_core

import nlpstruct

ROUNDS = 1 if QUICK else 3
DEVICES = (None, "cpu")
# spaCy imports PyTorch wherever it is installed, which those who install only `accurate` do not pay for.
_WITHOUT_PYTORCH = "import sys; sys.modules['torch'] = None; from nlpstruct.cli import main; main()"


def speed(device: str | None) -> Figures:
    nlp = nlpstruct.load("en-large", device=device)
    list(nlp.pipe(paragraphs("train", limit=5)[0]))
    texts, words = paragraphs("dev", limit=3 if QUICK else 150)
    return {"words a second": words / timed(lambda: list(nlp.pipe(texts)))[0]}


def tag(device: str | None, text: str) -> Figures:
    command = [sys.executable, "-c", _WITHOUT_PYTORCH, "tag"]
    if device:
        command = [*COMMAND, "tag", "--device", device]
    command += ["-m", "en-large", "--from", "text"]
    seconds, _ = timed(
        lambda: subprocess.run(command, input=text.encode(), stdout=subprocess.DEVNULL, check=True)
    )
    return {"seconds": seconds, "memory": peak_megabytes(resource.RUSAGE_CHILDREN)}


def main() -> None:
    use_one_core()
    texts, words = paragraphs("dev", limit=3 if QUICK else None)
    memory = alternate("memory", {d: (partial(tag, d, "\n\n".join(texts)), 1) for d in DEVICES})
    speeds = alternate("speed", {d: (partial(speed, d), ROUNDS) for d in DEVICES})
    starts = alternate("start-up", {d: (partial(tag, d, "Kim gave Lee a book."), ROUNDS) for d in DEVICES})
    ours, theirs = (speeds[device]["words a second"] for device in DEVICES)
    table = [
        ["", "`en-large`", "With `--device cpu`", "Ratio"],
        ["Speed from raw text to all layers", "", "", f"{ours / theirs:.2f}×"],
    ]
    for title, figures, key, form in (
        ("From a cold process to one sentence, s", starts, "seconds", ".1f"),
        (f"Peak memory of `tag` on {words:,} words, MB", memory, "memory", ",.0f"),
    ):
        ours, theirs = (figures[device][key] for device in DEVICES)
        table.append([title, format(ours, form), format(theirs, form), f"{ours / theirs:.2f}×"])
    record("large-model", {"speed": table})


if __name__ == "__main__":
    main()
