import os
import random
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def prose(toy):
    """Makes text of `count` sentences, in paragraphs of one to four."""

    def make(count, seed=0):
        chance = random.Random(seed)
        gaps = (" " if i % 4 and chance.random() < 0.7 else "\n\n" for i in range(count))
        return "".join(sentence.text + gap for sentence, gap in zip(toy(count, seed), gaps, strict=True))

    return make


@pytest.fixture
def start():
    """Starts the command in a process of its own, with pipes. Whatever still runs is killed afterwards."""
    started = []

    def run(*arguments, prelude="", **options):
        code = f"{_INTERRUPTIBLE}{prelude}\nfrom nlpstruct.cli import main\nmain()"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        command = [sys.executable, "-c", _WITHOUT_TORCH + code, *map(str, arguments)]
        started.append(subprocess.Popen(command, env=environment, **pipes | options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.__exit__(None, None, None)


# spaCy imports PyTorch wherever it finds it, which takes seconds and much memory.
_WITHOUT_TORCH = "import sys; sys.modules['torch'] = None\n"
# A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
_INTERRUPTIBLE = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
