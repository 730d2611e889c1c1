"""Compare the chunker's training and tagging speed with CRFsuite's, on CoNLL-2000.

Both train on nine tenths of the training file. Timing starts from lists of words and tags, so it includes
feature extraction. The last tenth decides how many epochs nlpstruct needs to match CRFsuite.
CRFsuite runs twice: with the 19 features of its own chunking example, and with the chunker's word templates.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from speed_report import Results
from texts import sentences
from timing import CACHE, Figures, Plan, alternate, in_new_process, timed

from nlpstruct import Sentence
from nlpstruct.batching import batches, gc_paused
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.formats.schemes import iob2_tags, spans_from_tags
from nlpstruct.options import TaskOptions

Tagged = tuple[list[str], list[Any]]
"""A sentence's words and their tags."""

_PASSES, _MAX_EPOCHS, _MARGIN, _BATCH, _WARM_UP = 20, 20, 1.5, 8, 50

Features = Callable[[list[str], list[Any]], list[list[str]]]


class _Matched(Exception):
    """Stops training once the chunker has matched CRFsuite's score."""


def _split(plan: Plan, name: str) -> list[Sentence]:
    file = "test.txt" if name == "test" else "train.txt"
    corpus = sentences(corpora_folder() / "conll2000" / file, 200 if plan.quick else None)
    cut = len(corpus) * 9 // 10
    return {"train": corpus[:cut], "held out": corpus[cut:], "test": corpus}[name]


def _standard_features(words: list[str], tags: list[Any]) -> list[list[str]]:
    """Return the standard features: the words and tags within two positions, and their n-grams."""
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


def _chunker_features(words: list[str], tags: list[Any]) -> list[list[str]]:
    """Return the word features of `tasks/chunking/features.py`, except the clusters."""
    shapes = list(map(_shape, words))
    lower = [word.lower() for word in words]
    rows = _standard_features(lower, tags)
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


_PEERS = {"CRFsuite, same features": _chunker_features, "CRFsuite, 19 features": _standard_features}


def _train_crfsuite(features: Features, train: Sequence[Sentence], path: Path) -> None:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("ap", {"max_iterations": _PASSES, "epsilon": 0}, verbose=False)
    for sentence in train:
        trainer.append(
            features(sentence.words, sentence.xpos), iob2_tags(len(sentence), sentence.chunks or ())
        )
    trainer.train(str(path))


def _load_crfsuite(features: Features, path: Path) -> Callable[[list[Tagged]], list[Any]]:
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda given: [tagger.tag(features(words, tags)) for words, tags in given]


def _fit(train: Sequence[Sentence], epochs: int, dev: Sequence[Sentence] = (), measure: Any = None) -> Any:
    """Train only the chunker, since `nlpstruct train` would also train a tagger."""
    from nlpstruct.learning import Settings
    from nlpstruct.tasks.chunking import Chunking
    from nlpstruct.training.fitting import fit_step

    task = Chunking(Chunking.build_state(train, TaskOptions()))
    if measure:
        task.main_step.measure = measure  # type: ignore[method-assign]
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
    """Load only the chunker, since a whole pipeline would also predict UPOS, features and lemmas."""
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

    def measure(gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores.append(_f1(gold, system))
        if scores[-1] >= target:
            raise _Matched
        return scores[-1]

    with suppress(_Matched):
        _fit(_split(plan, "train"), _MAX_EPOCHS, _split(plan, "held out"), measure)
    return len(scores) if scores[-1] >= target else None


def _time_training(plan: Plan, train: Callable[[Sequence[Sentence], Path], None], path: Path) -> Figures:
    examples = _split(plan, "train")
    train(examples[:_WARM_UP], path)
    return {"seconds": timed(lambda: train(examples, path))[0]}


def _time_chunking(plan: Plan, peer: Features | None, path: Path, split: str) -> Figures:
    chunk = _load_crfsuite(peer, path) if peer else _load_nlpstruct(path)
    chunk([(s.words, s.xpos) for s in sentences(corpora_folder() / "conll2000" / "train.txt", _WARM_UP)])
    gold = _split(plan, split)
    given = [(list(sentence.words), list(sentence.xpos)) for sentence in gold]
    seconds, outputs = timed(lambda: chunk(given))
    system = [Sentence(sentence.words) for sentence in gold]
    for sentence, output in zip(system, outputs, strict=True):
        sentence.chunks = spans_from_tags(sentence, enumerate(output)) if peer else output
    return {"speed": sum(map(len, gold)) / seconds, "f1": _f1(gold, system)}


def chunking(plan: Plan, results: Results) -> None:
    for peer_name, features in _PEERS.items():
        _compare_with(plan, results, peer_name, features)


def _compare_with(plan: Plan, results: Results, peer_name: str, features: Features) -> None:
    paths = {peer_name: CACHE / "chunker.crfsuite", "nlpstruct": CACHE / "chunker.model"}

    def training(name: str, train: Callable[[Sequence[Sentence], Path], None]) -> float:
        job = partial(_time_training, plan, train, paths[name])
        return alternate("chunker training", {name: (job, plan.long_rounds)})[name]["seconds"]

    peer_seconds = training(peer_name, partial(_train_crfsuite, features))
    target = in_new_process(partial(_time_chunking, plan, features, paths[peer_name], "held out"))["f1"]
    epochs = in_new_process(partial(_epochs_to_match, plan, target))
    our_seconds = training("nlpstruct", partial(_train_nlpstruct, epochs or _MAX_EPOCHS))
    jobs = {
        name: (
            partial(_time_chunking, plan, features if name == peer_name else None, path, "test"),
            plan.minor_rounds,
        )
        for name, path in paths.items()
    }
    peer, ours = alternate("chunking", jobs).values()
    results.compare("Chunking from words and tags, words/s", ours["speed"], peer["speed"], peer_name)
    if epochs:
        results.compare_times("Training to CRFsuite's held-out F1, s", our_seconds, peer_seconds, peer_name)
    else:
        results.add_with_peer(
            "Training the chunker, short of CRFsuite's held-out F1, s",
            our_seconds,
            peer_seconds,
            peer_name,
            ".2f",
        )
    results.add_with_peer("Test F1 of those two chunkers", ours["f1"], peer["f1"], peer_name, ".2f")
    outcome = f"reaches that in epoch {epochs}" if epochs else f"does not reach that in {_MAX_EPOCHS} epochs"
    results.notes.append(
        f"{peer_name}: its averaged perceptron scores {target:.2f} on the held-out tenth after {_PASSES}"
        f" passes; nlpstruct {outcome}. Both times include features and saving."
    )
