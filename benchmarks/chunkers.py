"""Chunking from words and tags on CoNLL-2000, beside CRFsuite: the time to train, and to run.

Both learn from nine tenths of the train file, and are timed from lists of words and tags, features included.
The last tenth decides how many epochs nlpstruct needs to match CRFsuite; the test file decides nothing.
CRFsuite runs twice: with the 19 features of its own chunking example, and with the chunker's word templates.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from common import corpora
from results import Results
from texts import sentences
from timing import Figures, Plan, alternate, fresh, timed

from nlpstruct import Sentence
from nlpstruct.formats.schemes import iob2_tags, spans_from_tags
from nlpstruct.runtime.batching import batches, gc_paused

Tagged = tuple[list[str], list[Any]]
"""A sentence's words and their tags."""

_PASSES, _MOST_EPOCHS, _MARGIN, _BATCH, _WARM_UP = 20, 20, 1.5, 8, 50

Features = Callable[[list[str], list[Any]], list[list[str]]]


class _Matched(Exception):
    """Ends the search for the number of epochs."""


def _split(plan: Plan, name: str) -> list[Sentence]:
    file = "test.txt" if name == "test" else "train.txt"
    found = sentences(corpora() / "conll2000" / file, 200 if plan.quick else None)
    cut = len(found) * 9 // 10
    return {"train": found[:cut], "held out": found[cut:], "test": found}[name]


def _attributes(words: list[str], tags: list[Any]) -> list[list[str]]:
    """The usual features for this corpus: words and tags within two places, and their n-grams."""
    w, t = (["", "", *column, "", ""] for column in (words, tags))
    return [
        [
            *(f"w-2={w0}", f"w-1={w1}", f"w0={w2}", f"w1={w3}", f"w2={w4}"),
            *(f"ww-1={w1}|{w2}", f"ww0={w2}|{w3}"),
            *(f"t-2={t0}", f"t-1={t1}", f"t0={t2}", f"t1={t3}", f"t2={t4}"),
            *(f"tt-2={t0}|{t1}", f"tt-1={t1}|{t2}", f"tt0={t2}|{t3}", f"tt1={t3}|{t4}"),
            *(f"ttt-2={t0}|{t1}|{t2}", f"ttt-1={t1}|{t2}|{t3}", f"ttt0={t2}|{t3}|{t4}"),
        ]
        for w0, w1, w2, w3, w4, t0, t1, t2, t3, t4 in zip(
            *(column[n:] for column in (w, t) for n in range(5)), strict=False
        )
    ]


def _shape(word: str) -> str:
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    return "".join([kind for kind, _ in groupby(kinds)])


def _same_attributes(words: list[str], tags: list[Any]) -> list[list[str]]:
    """What `tasks/chunking/features.py` has for each word, without the clusters."""
    shapes = list(map(_shape, words))
    rows = _attributes(lower := [word.lower() for word in words], tags)
    w, t, s = (["", *column, "", ""] for column in (lower, tags, shapes))
    for i, row in enumerate(rows):
        (w1, w2, w3), (t1, t2, t3, t4), (s1, s2, s3) = w[i : i + 3], t[i : i + 4], s[i : i + 3]
        row += ("bias", f"s2={w2[-2:]}", f"s3={w2[-3:]}", f"shape={s2}", f"case={s1[:1]}|{s2[:1]}|{s3[:1]}")
        row += (
            f"t_t={t1}|{t3}",
            f"w0t0={w2}|{t2}",
            f"t-1w0={t1}|{w2}",
            f"w0t1={w2}|{t3}",
            f"w-1t0={w1}|{t2}",
        )
        row += (f"t0w1={t2}|{w3}", f"twt={t1}|{w2}|{t3}", f"wtt={w2}|{t3}|{t4}")
    return rows


_PEERS = {"CRFsuite, same features": _same_attributes, "CRFsuite, 19 features": _attributes}


def _train_crfsuite(features: Features, train: Sequence[Sentence], path: Path) -> None:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("ap", {"max_iterations": _PASSES, "epsilon": 0}, verbose=False)
    for sentence in train:
        trainer.append(features(sentence.words, sentence.xpos), iob2_tags(len(sentence), sentence.chunks))
    trainer.train(str(path))


def _load_crfsuite(features: Features, path: Path) -> Callable[[list[Tagged]], list[Any]]:
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda given: [tagger.tag(features(words, tags)) for words, tags in given]


def _fit(train: Sequence[Sentence], epochs: int, dev: Sequence[Sentence] = (), watch: Any = None) -> Any:
    """The chunker alone. `nlpstruct train` would also give the model a tagger."""
    from nlpstruct.learning import Settings
    from nlpstruct.tasks.chunking import Chunking
    from nlpstruct.training.fitting import fit_step

    task = Chunking(Chunking.build_state(train, {}))
    if watch:
        task.main_step.measure = watch
    fit_step(
        task.main_predictor,
        train,
        dev,
        Settings(margin=_MARGIN, epochs=epochs, patience=epochs, batch=_BATCH),
    )
    return task


def _train_nlpstruct(epochs: int, train: Sequence[Sentence], path: Path) -> None:
    from nlpstruct.model import Model

    task, model = _fit(train, epochs), Model()
    model.add(task, {task.main_step.name: task.main_predictor.scorer}, {"margin": _MARGIN, "epochs": epochs})
    model.save(path)


def _load_nlpstruct(path: Path) -> Callable[[list[Tagged]], list[Any]]:
    """The chunker as a pipeline runs it. A whole pipeline would also fill in UPOS, features and lemmas."""
    from nlpstruct.model import Model
    from nlpstruct.task import Run

    task = Model.open(path).task("chunking")

    def chunk(given: list[Tagged]) -> list[Any]:
        chunks = []
        for rows in batches(given, lambda row: len(row[0])):
            with gc_paused():
                batch = [Sentence(words) for words, _ in rows]
                for sentence, (_, tags) in zip(batch, rows, strict=True):
                    sentence.xpos = tags
                task.annotate(batch, Run())
            chunks += [sentence.chunks for sentence in batch]
        return chunks

    return chunk


def _f1(gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
    from nlpstruct.metrics import score_chunking

    return float(score_chunking(gold, system)["f1"])


def _epochs_to_match(plan: Plan, target: float) -> int | None:
    scores = []

    def watch(gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores.append(_f1(gold, system))
        if scores[-1] >= target:
            raise _Matched
        return scores[-1]

    with suppress(_Matched):
        _fit(_split(plan, "train"), _MOST_EPOCHS, _split(plan, "held out"), watch)
    return len(scores) if scores[-1] >= target else None


def _time_training(plan: Plan, train: Callable[[Sequence[Sentence], Path], None], path: Path) -> Figures:
    examples = _split(plan, "train")
    train(examples[:_WARM_UP], path)
    return {"seconds": timed(lambda: train(examples, path))[0]}


def _time_chunking(plan: Plan, peer: Features | None, path: Path, split: str) -> Figures:
    chunk = _load_crfsuite(peer, path) if peer else _load_nlpstruct(path)
    chunk([(s.words, s.xpos) for s in sentences(corpora() / "conll2000" / "train.txt", _WARM_UP)])
    gold = _split(plan, split)
    given = [(list(sentence.words), list(sentence.xpos)) for sentence in gold]
    seconds, answers = timed(lambda: chunk(given))
    system = [Sentence(sentence.words) for sentence in gold]
    for sentence, answer in zip(system, answers, strict=True):
        sentence.chunks = spans_from_tags(sentence, enumerate(answer)) if peer else answer
    return {"speed": sum(map(len, gold)) / seconds, "f1": _f1(gold, system)}


def chunking(plan: Plan, results: Results) -> None:
    for rival, features in _PEERS.items():
        _beside(plan, results, rival, features)


def _beside(plan: Plan, results: Results, rival: str, features: Features) -> None:
    paths = {rival: plan.folder / "chunker.crfsuite", "nlpstruct": plan.folder / "chunker.model"}

    def training(name: str, train: Callable[[Sequence[Sentence], Path], None]) -> float:
        job = partial(_time_training, plan, train, paths[name])
        return alternate("chunker training", {name: (job, plan.long_rounds)})[name]["seconds"]

    theirs = training(rival, partial(_train_crfsuite, features))
    target = fresh(partial(_time_chunking, plan, features, paths[rival], "held out"))["f1"]
    epochs = fresh(partial(_epochs_to_match, plan, target))
    ours = training("nlpstruct", partial(_train_nlpstruct, epochs or _MOST_EPOCHS))
    jobs = {
        name: (
            partial(_time_chunking, plan, features if name == rival else None, path, "test"),
            plan.some_rounds,
        )
        for name, path in paths.items()
    }
    peer, own = alternate("chunking", jobs).values()
    results.compare("Chunking from words and tags, words/s", own["speed"], peer["speed"], rival)
    if epochs:
        results.compare_times("Training the chunker to CRFsuite's held-out F1, s", ours, theirs, rival)
    else:
        results.beside("Training the chunker, short of CRFsuite's held-out F1, s", ours, theirs, rival, ".2f")
    results.beside("CoNLL-2000 test F1 of those two chunkers", own["f1"], peer["f1"], rival, ".2f")
    outcome = f"reaches that in epoch {epochs}" if epochs else f"does not reach that in {_MOST_EPOCHS} epochs"
    results.notes.append(
        f"{rival}: its averaged perceptron scores {target:.2f} on the held-out tenth after {_PASSES} passes;"
        f" nlpstruct {outcome}. Both times include features and saving."
    )
