"""Break down the time per word by pipeline step, and by sentence length."""

import time
from collections import defaultdict
from functools import partial
from itertools import chain, cycle, islice
from typing import Any

import peers
from common import ewt
from speed_report import Results
from texts import sentences
from throughput import warm_up_and_text
from timing import Figures, Plan, alternate, timed

import nlpstruct

_PHASES = ("building", "scoring", "decoding", "writing")
_LENGTHS = (5, 10, 20, 50, 100, 200, 500, 1000)


class _Stopwatch:
    """Measures the time spent in each watched method, excluding the watched methods that it calls."""

    def __init__(self) -> None:
        self.seconds: Figures = defaultdict(float)
        self._inner = [0.0]

    def watch(self, owner: object, method: str, name: str) -> None:
        original = getattr(owner, method)

        def watched(*arguments: Any, **options: Any) -> Any:
            self._inner.append(0.0)
            start = time.perf_counter()
            try:
                return original(*arguments, **options)
            finally:
                spent = time.perf_counter() - start
                self.seconds[name] += spent - self._inner.pop()
                self._inner[-1] += spent

        self.seconds[name] = 0.0
        setattr(owner, method, watched)


def _profile(warm_up: list[str], texts: list[str]) -> Figures:
    """Return the percentage of the time that each phase of each step takes."""
    from nlpstruct.tasks.tagging.breaks import Breaks

    nlp, stopwatch = nlpstruct.load(), _Stopwatch()
    list(nlp.pipe(warm_up))
    stopwatch.watch(Breaks, "tokenise", "tokenising")
    for task in nlp.tasks:
        for predictor in nlp.model.task(task).predictors:
            step = predictor.step
            methods = (
                (predictor, "build_problem"),
                (predictor.scorer, "score"),
                (predictor, "predict"),
                (step, "write"),
            )
            for (owner, method), phase in zip(methods, _PHASES, strict=True):
                stopwatch.watch(owner, method, f"{task}: {step.name}/{phase}")
    total, _ = timed(lambda: sum(1 for _ in nlp.pipe(texts)))
    seconds = stopwatch.seconds | {"the rest": total - sum(stopwatch.seconds.values())}
    return {name: 100 * spent / total for name, spent in seconds.items()}


def by_step(plan: Plan, results: Results) -> None:
    job = partial(_profile, *warm_up_and_text(plan)[:2])
    times = alternate("steps", {"nlpstruct": (job, plan.minor_rounds)})["nlpstruct"]
    rows = []
    for name in dict.fromkeys(key.partition("/")[0] for key in times):
        cells = [times.get(f"{name}/{phase}", "") for phase in _PHASES]
        total = sum(times.get(f"{name}/{phase}", 0) for phase in _PHASES)
        rows.append([name, *cells, times.get(name, total)])
    sums = [sum(spent for key, spent in times.items() if key.endswith(phase)) for phase in _PHASES]
    header = ["Step", *map(str.capitalize, _PHASES), "All"]
    results.tables["steps"] = [header, *rows, ["all", *sums, sum(times.values())]]


def _time_lengths(peer: bool, corpus: list[list[str]], lengths: tuple[int, ...], size: int) -> Figures:
    """Time the same words, split into sentences of each length.

    The warm-up reads these words too, so that the caches of word types favour no length.
    """
    if peer:
        from spacy.tokens import Doc

        nlp = peers.load_spacy()
        annotate = nlp.pipe

        def sentence(words: list[str]) -> Any:
            return Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))
    else:
        annotate, sentence = nlpstruct.load(tasks=peers.SYNTAX_AND_ROLES).annotate, nlpstruct.Sentence

    def read(pieces: list[list[str]]) -> int:
        return sum(map(len, annotate(map(sentence, pieces))))

    tokens = list(islice(cycle(chain.from_iterable(corpus)), size))
    read([*corpus, tokens[: max(lengths)]])
    times = {}
    for length in lengths:
        seconds, words = timed(partial(read, [tokens[i : i + length] for i in range(0, size, length)]))
        times[str(length)] = 1e6 * seconds / words
    return times


def by_length(plan: Plan, results: Results) -> None:
    lengths, size = ((5, 100), 200) if plan.quick else (_LENGTHS, 3000)
    corpus, total = [], 0
    for sentence in sentences(ewt("dev"), size):
        if total < size:
            corpus.append(sentence.words)
            total += len(sentence)
    jobs = {
        name: (partial(_time_lengths, name == "spaCy", corpus, lengths, size), plan.minor_rounds)
        for name in ("nlpstruct", "spaCy")
    }
    times = {name: list(figures.values()) for name, figures in alternate("lengths", jobs).items()}
    results.tables["lengths"] = [
        ["Words in a sentence", *(f"{length:,}" for length in lengths)],
        [
            "Speed, as a ratio to spaCy's",
            *(f"{peer / own:.2f}" for own, peer in zip(times["nlpstruct"], times["spaCy"], strict=True)),
        ],
    ]
