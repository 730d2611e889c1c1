"""The ratings of It Happened, and the model of factuality that is fitted to them."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import import_extra
from nlpstruct.files import atomic_text_file
from nlpstruct.semantics.factuality import WEIGHTS_FILE, features
from nlpstruct.semantics.modality import reason_for_doubt
from nlpstruct.semantics.tree import Tree

from .catalogue import check_build_paths
from .ewt import TREEBANK

CLEAR = 0.7
"""A rating is clear if it is at least this far from 0."""
_PENALTY, _LEAST_COUNT = 10, 3
_BENEFIT_OF_DOUBT = 0.1
"""Added to the bias, since the tree's firm reasons reject events besides. Chosen on the dev split."""


def _ratings_file(split: str) -> str:
    return f"it-happened/{split}.tsv.gz"


def ratings(corpora: Path, split: str) -> Iterator[tuple[Sentence, int, float]]:
    """Yield a sentence of EWT, a predicate's position, and a rating that is positive if it happened."""
    sentences = {sentence.id: sentence for sentence in formats.read(corpora / TREEBANK[split])}
    text = io.StringIO(formats.open_source(corpora / _ratings_file(split)).text)
    for row in csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE):
        yield sentences[row["sent_id"]], int(row["word"]) - 1, float(row["value"])


def build(corpora: Path, output: Path) -> list[str]:
    """Fit a ridge regression to the ratings of the training split, clipped to the range from -1 to 1."""
    check_build_paths(corpora, [TREEBANK["train"], _ratings_file("train")], output)
    linear_model = import_extra("sklearn.linear_model", "estimators", "fitting the model of factuality")
    from sklearn.feature_extraction import DictVectorizer

    rows, values = [], []
    for sentence, word, value in ratings(corpora, "train"):
        tree = Tree(sentence)
        rows.append(dict.fromkeys(features(tree, word, reason_for_doubt(tree, word)), 1))
        values.append(max(-1, min(value, 1)))
    counts = Counter(feature for row in rows for feature in row)
    rows = [{feature: 1 for feature in row if counts[feature] >= _LEAST_COUNT} for row in rows]
    vectoriser = DictVectorizer()
    model = linear_model.Ridge(_PENALTY, fit_intercept=False, tol=1e-10)
    model.fit(vectoriser.fit_transform(rows), values)
    fitted = zip(vectoriser.feature_names_, model.coef_.tolist(), strict=True)
    weights = {feature: round(weight, 3) for feature, weight in fitted}
    weights["bias"] = round(weights["bias"] + _BENEFIT_OF_DOUBT, 3)
    output.mkdir(parents=True, exist_ok=True)
    with atomic_text_file(output / WEIGHTS_FILE) as file:
        file.write(json.dumps(weights, separators=(",", ":")) + "\n")
    return [f"{WEIGHTS_FILE}: {len(weights):,} weights, from {len(rows):,} ratings"]
