"""Time the annotation of raw text in the library, through the command, and from a cold start."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import peers
import plots
from common import COMMAND, QUICK, evaluate, ewt
from plain_sentences import read_cases
from speed_report import Results
from texts import paragraphs, write_long_text
from timing import CACHE, Figures, Plan, alternate, in_new_process, peak_megabytes, timed

import nlpstruct

_SPACY, _WHOLE_SPACY = "spaCy", "spaCy with names"
_STANDARD, _FAST = "en-standard", "en-fast"
_TRANSFORMERS = ("en-accurate",) if QUICK else ("en-accurate", "en-large")
_MODELS = (_STANDARD, _FAST, *_TRANSFORMERS)
_TASKS = ("tagging", "chunking", "parsing")
_SENTENCE = b"Kim gave Lee a book."


def warm_up_and_text(plan: Plan) -> tuple[list[str], list[str], int]:
    """Return paragraphs to warm up on, different paragraphs to time, and the latter's word count."""
    return paragraphs("train", limit=100)[0], *paragraphs("test", "dev", limit=40 if plan.quick else None)


def _time_once(
    load: Callable[[], peers.Annotate], warm_up: list[str], texts: list[str], words: int
) -> Figures:
    annotate = load()
    annotate(warm_up)
    seconds, tokens = timed(lambda: annotate(texts))
    return {"speed": words / seconds, "token ratio": tokens / words, "memory": peak_megabytes()}


def _raw_las(model: str) -> float:
    return float(evaluate(ewt("test"), "-m", model, "--raw", "--tasks", "parsing")["parsing"]["las"])


def raw_text(plan: Plan, results: Results) -> None:
    if not peers.UDPIPE_MODEL.exists():
        in_new_process(peers.train_udpipe)
    systems: dict[str, tuple[Callable[[], peers.Annotate], int]] = {
        _SPACY: (peers.spacy_model, plan.rounds),
        _WHOLE_SPACY: (partial(peers.spacy_model, True), plan.minor_rounds),
    }
    for model in (_STANDARD, _FAST):
        systems[model] = partial(peers.library, model), plan.rounds
        systems[f"{model} whole"] = partial(peers.library, model, None), plan.minor_rounds
        systems[f"{model} component"] = partial(peers.spacy_component, model), plan.rounds
    systems |= {task: (partial(peers.library, _FAST, task), plan.long_rounds) for task in _TASKS}
    systems |= {model: (partial(peers.library, model), plan.long_rounds) for model in _TRANSFORMERS}
    systems["UDPipe"] = peers.udpipe, plan.long_rounds
    measured = _time_alternately(plan, systems)
    speeds = {name: figures["speed"] for name, figures in measured.items()}
    titles = {model: f"Raw text to chunks, trees and roles, `{model}`" for model in _MODELS}
    titles |= {f"{model} component": f"As a spaCy component, `{model}`" for model in (_STANDARD, _FAST)}
    titles |= {task: f"`{_FAST}` with `--tasks {task}`" for task in _TASKS}
    for name, title in titles.items():
        results.compare(f"{title}, words/s", speeds[name], speeds[_SPACY], _SPACY)
    for model in (_STANDARD, _FAST):
        title = f"With names and pronouns too, `{model}`, words/s"
        results.compare(title, speeds[f"{model} whole"], speeds[_WHOLE_SPACY], _WHOLE_SPACY)
    results.compare(f"{titles[_STANDARD]}, words/s", speeds[_STANDARD], speeds["UDPipe"], "UDPipe 1")
    las = {model: _raw_las(model) for model in _MODELS}
    words = warm_up_and_text(plan)[2]
    for model in _MODELS:
        ours, theirs = (measured[name]["memory"] for name in (model, _SPACY))
        results.add_with_peer(f"Peak memory on {words:,} words, `{model}`, MB", ours, theirs, _SPACY, ",.0f")
    results.notes.append(f"UDPipe found {measured['UDPipe']['token ratio']:.0%} as many words as EWT has.")
    results.plots["accuracy-speed.png"] = partial(
        plots.accuracy_against_speed,
        {model: (speeds[model], las[model]) for model in _MODELS},
        (speeds["UDPipe"], peers.UDPIPE_PUBLISHED_LAS),
        speeds[_SPACY],
    )


def _time_calls(system: str) -> Figures:
    """Time a call for each of the plain sentences, after a warm-up on other text."""
    nlp = peers.load_spacy() if system == _SPACY else nlpstruct.load(system, peers.SYNTAX_AND_ROLES)
    for text in paragraphs("train", limit=100)[0]:
        nlp(text)
    texts = [case.text for case in read_cases()][: 5 if QUICK else None]
    seconds, _ = timed(lambda: list(map(nlp, texts)))
    return {"milliseconds": 1000 * seconds / len(texts)}


def one_sentence(plan: Plan, results: Results) -> None:
    _compile()
    jobs = {system: (partial(_time_calls, system), plan.rounds) for system in (_SPACY, _STANDARD, _FAST)}
    times = {system: figures["milliseconds"] for system, figures in alternate("one sentence", jobs).items()}
    for model in (_STANDARD, _FAST):
        results.compare_times(
            f"A call on one short sentence, `{model}`, ms", times[model], times[_SPACY], _SPACY
        )


def _time_alternately(
    plan: Plan, systems: dict[str, tuple[Callable[[], peers.Annotate], int]]
) -> dict[str, Figures]:
    _compile()
    text = warm_up_and_text(plan)
    return alternate(
        "raw text", {name: (partial(_time_once, s, *text), n) for name, (s, n) in systems.items()}
    )


def _command(*command: str, **environment: str) -> Figures:
    run = partial(subprocess.run, input=_SENTENCE, stdout=subprocess.DEVNULL, check=True)
    seconds, _ = timed(lambda: run(command, env=os.environ | environment))
    return {"seconds": seconds, "memory": peak_megabytes(resource.RUSAGE_CHILDREN)}


@cache
def _compile() -> None:
    """Fill Numba's cache on disk. Otherwise compiling would count towards the time and the memory."""
    text = "\n\n".join(paragraphs("train", limit=300)[0]).encode()
    for model in _MODELS:
        command = [*COMMAND, "tag", "--from", "text", "-m", model]
        subprocess.run(command, input=text, stdout=subprocess.DEVNULL, check=True)


def _stream(path: Path) -> Figures:
    with path.open(encoding="utf-8") as lines:
        peers.library(tasks=None)(line.strip() for line in lines if line.strip())
    return {"memory": peak_megabytes()}


def million_words(plan: Plan, results: Results) -> None:
    """Time the whole `tag` process on a million words. spaCy's time excludes loading and writing."""
    text, count, output = (CACHE / f"long.{ending}" for ending in ("txt", "json", "conllu"))
    if not (text.exists() and count.exists()):
        count.write_text(
            json.dumps(in_new_process(partial(write_long_text, text, 3000 if plan.quick else 1_000_000)))
        )
    words = json.loads(count.read_text())
    spacy = _time_alternately(plan, {_SPACY: (partial(peers.spacy_model, True), plan.minor_rounds)})[_SPACY]
    tag = partial(_command, *COMMAND, "tag", str(text), "--from", "text", "-o", str(output))
    measured = alternate(
        "long text", {"tag": (tag, plan.long_rounds), "library": (partial(_stream, text), 1)}
    )
    output.unlink()
    speed = words / measured["tag"]["seconds"]
    title = f"`nlpstruct tag` to all layers in CoNLL-U, on {words:,} words, words/s"
    results.compare(title, speed, spacy["speed"], _WHOLE_SPACY)
    for name, title in {"tag": "`nlpstruct tag`", "library": "the library"}.items():
        results.add(f"Peak memory of {title} on {words:,} words, MB", measured[name]["memory"], ",.0f")


def start_up(plan: Plan, results: Results) -> None:
    _compile()
    program = f"import spacy; spacy.load({peers.SPACY_MODEL!r})(input())"
    commands = {
        _SPACY: [sys.executable, "-c", program],
        "tag": [*COMMAND, "tag"],
        "help": [*COMMAND, "--help"],
    }
    jobs = {name: (partial(_command, *command), plan.minor_rounds) for name, command in commands.items()}
    with tempfile.TemporaryDirectory() as empty:
        if not plan.quick:
            jobs["first run"] = (partial(_command, *commands["tag"], NUMBA_CACHE_DIR=empty), 1)
        seconds = {name: figures["seconds"] for name, figures in alternate("start-up", jobs).items()}
    title = "From a cold process to one sentence, s"
    results.compare_times(title, seconds["tag"], seconds[_SPACY], _WHOLE_SPACY)
    if not plan.quick:
        results.add("The same on the very first run, which compiles, s", seconds["first run"], ".1f")
    results.add("`nlpstruct --help`, s", seconds["help"], ".2f")
