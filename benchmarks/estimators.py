"""Measure the estimators and the decoders against their peers, on one core.

Usage: python benchmarks/estimators.py [--quick] [crfsuite] [spanning-trees] [scale]
"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import networkx as nx
import numpy as np
from common import QUICK, run_parts
from recording import record
from texts import sentences
from timing import timed, use_one_core

from nlpstruct import Sentence
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.decoders import chu_liu_edmonds
from nlpstruct.estimators import SequenceLabeler
from nlpstruct.formats.schemes import iob2_tags, spans_from_tags
from nlpstruct.metrics.counts import f1_of_sets

_ROUNDS = 1 if QUICK else 7
_WORDS = 30


def _features(sentence: Sentence) -> list[dict[str, Any]]:
    """Return the word's spelling, and the words and tags within two positions with their bigrams."""
    words = ["", "", *(word.lower() for word in sentence.words), "", ""]
    tags = ["", "", *map(str, sentence.xpos or ()), "", ""]
    rows = []
    for i, word in enumerate(sentence.words, 2):
        row: dict[str, Any] = {"bias": 1.0, "suffix2": word[-2:], "suffix3": word[-3:]}
        row |= {"upper": word.isupper(), "title": word.istitle(), "digit": word.isdigit()}
        row |= {f"word{offset:+}": words[i + offset] for offset in range(-2, 3)}
        row |= {f"tag{offset:+}": tags[i + offset] for offset in range(-2, 3)}
        row |= {f"words{offset:+}": f"{words[i + offset]}|{words[i + offset + 1]}" for offset in (-1, 0)}
        row |= {f"tags{offset:+}": f"{tags[i + offset]}|{tags[i + offset + 1]}" for offset in range(-2, 2)}
        rows.append(row)
    return rows


def _conll2000(split: str) -> tuple[list[Sentence], list[Any], list[list[str]]]:
    corpus = sentences(corpora_folder() / "conll2000" / f"{split}.txt", 30 if QUICK else None)
    return corpus, list(map(_features, corpus)), [iob2_tags(len(s), s.chunks or ()) for s in corpus]


def _f1(corpus: list[Sentence], *labellings: list[list[str]]) -> float:
    gold, predicted = (
        {
            (number, span.start, span.end, span.label)
            for number, tags in enumerate(labelling)
            for span in spans_from_tags(corpus[number], enumerate(tags))
        }
        for labelling in labellings
    )
    return f1_of_sets(gold, predicted)


def _median_seconds(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Time the jobs in turns, after one round of warming up."""
    rounds = [{name: timed(job)[0] for name, job in jobs.items()} for _ in range(_ROUNDS + 1)]
    return {name: median(seconds[name] for seconds in rounds[1:]) for name in jobs}


def crfsuite() -> None:
    from sklearn_crfsuite import CRF

    (_, X, y), (test, X_test, y_test) = _conll2000("train"), _conll2000("test")
    SequenceLabeler(epochs=1).fit(X[:10], y[:10])  # This compiles the kernels.
    peer = partial(CRF, "lbfgs", max_iterations=100, all_possible_transitions=True)
    models = {
        "`SequenceLabeler()`": SequenceLabeler(),
        "sklearn-crfsuite, its default penalty": peer(),
        "sklearn-crfsuite, `c1=0.1, c2=0.1`": peer(c1=0.1, c2=0.1),
    }
    fit = {name: timed(partial(model.fit, X, y))[0] for name, model in models.items()}
    predict = _median_seconds({name: partial(model.predict, X_test) for name, model in models.items()})
    ours = next(iter(models))
    rows = [
        [
            name,
            f"{_f1(test, y_test, model.predict(X_test)):.2f}",
            *(f"{fit[name]:.1f}", f"{fit[name] / fit[ours]:.1f}"),
            *(f"{predict[name]:.2f}", f"{predict[name] / predict[ours]:.2f}"),
        ]
        for name, model in models.items()
    ]
    record("crfsuite", {"chunking": [["Model", "F1", "`fit`, s", "Ratio", "`predict`, s", "Ratio"], *rows]})


def _networkx_tree(scores: Any) -> Any:
    graph = nx.from_numpy_array(scores, create_using=nx.DiGraph)
    graph.remove_edges_from([(node, 0) for node in graph] + [(node, node) for node in graph])
    return nx.maximum_spanning_arborescence(graph)


def _call_on_each(function: Callable[[Any], Any], matrices: Any) -> list[Any]:
    return [function(matrix) for matrix in matrices]


def spanning_trees() -> None:
    from ufal.chu_liu_edmonds import chu_liu_edmonds as ufal

    random = np.random.default_rng(0)
    rows = [["Scores", "nlpstruct, µs", "NetworkX, µs", "Ratio", "`ufal.chu_liu_edmonds`, µs", "Ratio"]]
    for name, lead in (("random", 0), ("one tree's arcs stand out", 3), ("the best heads form a tree", 10)):
        scores = random.normal(size=(5 if QUICK else 1000, _WORDS + 1, _WORDS + 1))
        for matrix in scores:
            matrix[chu_liu_edmonds(random.normal(size=matrix.shape))[1:], range(1, _WORDS + 1)] += lead
        inputs = {
            "ours": (chu_liu_edmonds, scores),
            "networkx": (_networkx_tree, scores[:5]),
            "ufal": (ufal, scores.transpose(0, 2, 1).copy()),
        }
        seconds = _median_seconds({system: partial(_call_on_each, *job) for system, job in inputs.items()})
        ours, *peers = (1e6 * seconds[system] / len(inputs[system][1]) for system in inputs)
        rows.append([name, f"{ours:.0f}", *(f for t in peers for f in (f"{t:,.0f}", f"{t / ours:,.1f}"))])
    record("spanning-trees", {"decoding": rows})


def scale() -> None:
    _, X, y = _conll2000("train")
    SequenceLabeler(epochs=1).fit(X[:10], y[:10])
    figures = []
    for size in (len(X) // 10, len(X) // 10 * 10):
        model = SequenceLabeler(epochs=10, batch=8)
        fit = timed(partial(model.fit, X[:size], y[:size]))[0]
        predict = _median_seconds({"": partial(model.predict, X[:size])})[""]
        tracemalloc.start()
        model.fit(X[:size], y[:size])
        figures.append((size, fit, predict, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    rows = [
        [f"{size:,}", f"{fit:.1f}", f"{predict:.2f}", f"{peak:.0f}"] for size, fit, predict, peak in figures
    ]
    ratios = [f"{large / small:.1f}" for small, large in zip(*figures, strict=True)]
    header = ["Sentences", "`fit`, s", "`predict`, s", "Peak memory of `fit`, MB"]
    record("estimator-scale", {"scale": [header, *rows, ["ratio", *ratios[1:]]]})


if __name__ == "__main__":
    use_one_core()
    run_parts({"crfsuite": crfsuite, "spanning-trees": spanning_trees, "scale": scale})
