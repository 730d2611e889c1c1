"""What the estimators share: their parameters, and the methods of scikit-learn's interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from itertools import chain
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nlpstruct.batching import gc_paused
from nlpstruct.errors import Infeasible, InputError, UsageError, reporting_damage
from nlpstruct.estimators import files, inspection, training
from nlpstruct.estimators.decoding import Batch, batch_numbers, has_output, infeasible_example
from nlpstruct.estimators.examples import Examples, Inputs, RaggedList, read_labels
from nlpstruct.estimators.features import Vocabulary, common_columns
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.estimators.scaling import centred, means_and_scales
from nlpstruct.learning import Settings
from nlpstruct.learning.settings import CONVERGING_EPOCHS
from nlpstruct.scoring.linear.sparse import SparseScorer
from nlpstruct.structures.search import k_best

Labels = list[list[Any]]
"""For each example, the label of each local decision."""

_COUNTS = "epochs", "patience", "batch", "min_freq", "seed", "hidden"
_REALS = "c", "margin", "laplace", "tolerance"


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A linear model of structured outputs.

    Args:
        trainer: crf, ibt, local, m3n, maxendnet or pomen.
        inference: whether to predict the best legal output. If false, each decision is made alone.
        c: the inverse regularisation strength C in ½‖w‖² + C·Σ loss. By default 4 for crf, 0.5 for m3n, and 2
            under the Laplace prior.
        epochs: the number of passes over the data. By default 10, and up to 100 for small data.
        patience: with dev data, stop after this many epochs without a better score.
        batch: the number of examples in each update. By default from 1 to 8, by the size of the data.
        tolerance: train m3n, maxendnet or pomen until the duality gap is this share of the objective.
        margin: the perceptrons' margin for each wrong decision, in units of one update.
        prior: the prior of maxendnet and pomen: laplace or gaussian.
        laplace: the parameter λ of the Laplace prior.
        scores: the classifier of the local trainer: perceptron or softmax.
        min_freq: leave out the features that fewer rows than this have.
        standardize: whether to train on standardised values of the real-valued features.
        seed: the random seed, which decides the order of the examples.

    Attributes:
        feature_names_in_: the columns of the DataFrames in training, which later ones must have too.
        n_features_in_: their number, or the length of the vectors. Other named features have neither.
        n_iter_: the epoch whose weights were kept.
        dev_score_: its score on the dev data, if any.
        duality_gap_: for m3n, maxendnet and pomen, the duality gap as a share of the objective.
    """

    trainer: str = "crf"
    inference: bool = True
    c: float | None = None
    epochs: int | None = None
    patience: int = Settings.patience
    batch: int | None = None
    tolerance: float | None = None
    margin: float = Settings.margin
    prior: str = Settings.prior
    laplace: float = Settings.laplace
    scores: str = Settings.scores
    min_freq: int = 1
    standardize: bool = True
    seed: int = Settings.seed

    _space_type: ClassVar[Any]

    @abstractmethod
    def _read_inputs(self, X: Any) -> Inputs: ...

    @abstractmethod
    def _learn_space(self, inputs: Inputs, y: Labels, columns: list[Any] | None) -> OutputSpace:
        """Return the outputs that the training data calls for. `columns` are those of a DataFrame `y`."""

    @abstractmethod
    def _read_gold(self, space: Any, layouts: list[Any], y: Any) -> Labels:
        """Validate `y` against the examples, and return its labels."""

    def _present(self, labels: Labels) -> Any:
        """Return labels in the form that users give as `y`."""
        return RaggedList(labels)

    def _judged(self, gold: list[Any], predicted: list[Any]) -> list[bool]:
        """Return whether each of an example's items is right. Here those are its known labels."""
        return [
            expected == found for expected, found in zip(gold, predicted, strict=True) if expected is not None
        ]

    def _accuracy(self, gold: Labels, predicted: Labels, weights: Any = None) -> float:
        judged = list(map(self._judged, gold, predicted))
        repeated = None if weights is None else np.repeat(weights, list(map(len, judged)))
        return float(np.average(list(chain.from_iterable(judged)), weights=repeated))

    def fit(self, X: Any, y: Any, X_dev: Any = None, y_dev: Any = None) -> Self:
        """Train on `X` and `y`. If dev data is given, it selects the epoch and stops training early."""
        if (X_dev is None) != (y_dev is None):
            raise UsageError("give both X_dev and y_dev, or neither")
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        inputs, columns = self._read_inputs(X), common_columns(X)
        if not inputs.layouts:
            raise InputError("X has no examples")
        settings = self._settings(len(inputs.layouts))
        given = _require_known(read_labels(y, len(inputs.layouts)))
        space = self._learn_space(inputs, given, list(y.columns) if hasattr(y, "columns") else None)
        labels = self._read_gold(space, inputs.layouts, given)
        vocabulary, matrix = Vocabulary.learn(inputs.blocks, inputs.place, self.min_freq)
        scales = np.ones(len(vocabulary))
        if self.standardize:
            vocabulary.means, scales = means_and_scales(matrix)
        examples = Examples(centred(matrix, vocabulary.means), inputs.offsets, inputs.layouts)
        measure = None
        if X_dev is not None:
            try:
                common_columns(X_dev, columns)
                dev = self._encode(X_dev, vocabulary, space)
                dev_gold = _require_known(self._read_gold(space, dev.layouts, y_dev))
            except InputError as error:
                raise InputError(f"in the dev data, {error}") from None
            inference = self.inference and settings.uses_inference
            measure = partial(self._dev_score, space, dev, dev_gold, inference, settings.averages_states)
        gold = list(map(space.choices, inputs.layouts, labels))
        try:
            outcome = training.train(space, examples, gold, settings, scales, measure)
        except Infeasible:
            raise infeasible_example(space, examples) from None
        self._space, self._vocabulary, self._scorer = space, vocabulary, outcome.scorer
        self._columns, self._averages_states = columns, settings.averages_states
        # Other trainers' scores are rescaled to margins like a CRF's.
        self._inverse_temperature = Settings("crf").scale(1) / settings.scale(outcome.scorer.unit)
        self.n_iter_, self.dev_score_, self.duality_gap_ = outcome.epochs, outcome.dev_score, outcome.gap
        return self

    def predict(self, X: Any) -> Any:
        """Return the best output for each example."""
        return self._present(self._decode(self._examples(X), Batch.best))

    def predict_marginals(self, X: Any) -> Any:
        """Return, for each example, the probability of each choice in each of its decisions.

        Only crf and the local softmax are trained to give probabilities. The others' are not calibrated.
        """
        return self._decode(self._examples(X), lambda batch: batch.marginals(self._inverse_temperature))

    def _gives_probabilities(self) -> bool:
        return self.trainer == "crf" or (self.trainer, self.scores) == ("local", "softmax")

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Return the marginals as arrays. Only crf and the local softmax, which are trained so, have this."""
        return self._as_arrays(self.predict_marginals(X))

    def _as_arrays(self, marginals: Any) -> Any:
        return marginals

    def predict_k_best(self, X: Any, k: int) -> list[list[tuple[Any, float]]]:
        """Return, for each example, up to k pairs of an output and its score, best first."""
        if not isinstance(k, Integral) or k < 1:
            raise UsageError(f"k must be a whole number of at least 1, not {k!r}")

        def search(batch: Batch) -> list[Any]:
            outputs = k_best(batch.decoder, batch.scores, k)
            return [[(self._present(batch.labels(parts))[0], score) for parts, score in outputs]]

        return self._decode(self._examples(X), search, one_by_one=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, from 0 to 1, with any weight for each example. Unknown labels do not count."""
        examples = self._examples(X)
        gold = _require_known(self._read_gold(self._space, examples.layouts, y))
        if sample_weight is not None and np.shape(sample_weight) != (len(gold),):
            raise InputError(f"sample_weight must have one number for each of the {len(gold)} examples")
        return self._accuracy(gold, self._decode(examples, Batch.best), sample_weight)

    def is_legal(self, X: Any, y: Any) -> list[bool]:
        """Return, for each example, whether its labels obey the constraints."""
        check_is_fitted(self)
        layouts = self._read_inputs(X).layouts
        gold = map(self._space.choices, layouts, self._read_gold(self._space, layouts, y))
        return [has_output(self._space, *example) for example in zip(layouts, gold, strict=True)]

    def weights(self, label: Any = None, top: int | None = None) -> list[inspection.Weight]:
        """Return rows of (feature, label, weight), largest in size first, for one label or for all."""
        check_is_fitted(self)
        return inspection.list_weights(
            self._scorer, self._vocabulary.names(), self._space.columns(), label, top
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted estimator to a file that holds numbers and JSON, and no code."""
        check_is_fitted(self)
        description = {
            "parameters": self._parameters_as_json(),
            "outputs": asdict(self._space),  # type: ignore[call-overload]
            "features": self._vocabulary.keys,
            "width": self._vocabulary.width,
            "columns": self._columns,
            "means": self._vocabulary.means,
            "inverse_temperature": self._inverse_temperature,
            "training": [self.n_iter_, self.dev_score_, self.duality_gap_],
        }
        files.write(Path(path), type(self).__name__, description, self._scorer.weights)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote."""
        with reporting_damage(str(path)):
            description, weights = files.read(Path(path), cls.__name__)
            model = cls._from_json(description["parameters"])
            model._space = cls._space_type(**description["outputs"])
            model._vocabulary = Vocabulary(
                description["features"], description["width"], description["means"]
            )
            model._scorer = SparseScorer(model._space.tables(len(model._vocabulary)), 1.0, weights)
            model._columns = description.get("columns")
            model._averages_states = model.trainer == "pomen"
            model._inverse_temperature = float(description["inverse_temperature"])
            model.n_iter_, model.dev_score_, model.duality_gap_ = description["training"]
        return model

    @property
    def feature_names_in_(self) -> Any:
        if getattr(self, "_columns", None) is None:
            raise AttributeError("feature_names_in_ exists only after fitting on DataFrames")
        return np.array(self._columns, object)

    @property
    def n_features_in_(self) -> int:
        if self.__sklearn_is_fitted__() and self._vocabulary.width is not None:
            return self._vocabulary.width
        return len(self.feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = tags.input_tags.two_d_array = False
        tags.input_tags.dict = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def _parameters_as_json(self) -> dict[str, Any]:
        return dict(self.get_params())

    @classmethod
    def _from_json(cls, parameters: dict[str, Any]) -> Self:
        return cls(**parameters)

    def _settings(self, examples: int) -> Settings:
        parameters = self.get_params()
        defaults = {field.name: field.default for field in fields(self)}
        for names, kind, wanted in ((_COUNTS, Integral, "a whole number"), (_REALS, Real, "a number")):
            for name in parameters.keys() & names:
                if not isinstance(parameters[name], kind) and parameters[name] is not defaults[name]:
                    raise UsageError(f"{name} must be {wanted}, not {parameters[name]!r}")
        if self.min_freq < 1:
            raise UsageError("min_freq must be at least 1")
        if self.epochs is None:
            converges = self.tolerance is not None and Settings(self.trainer).is_dual
            parameters["epochs"] = CONVERGING_EPOCHS if converges else training.default_epochs(examples)
        if self.batch is None:
            parameters["batch"] = training.default_batch(examples)
        settings = Settings.from_conditions(parameters)
        return replace(settings, c=training.default_c(settings)) if self.c is None else settings

    def _dev_score(
        self,
        space: OutputSpace,
        dev: Examples,
        gold: Labels,
        inference: bool,
        averages_states: bool,
        scorer: SparseScorer,
    ) -> float:
        batches = (
            Batch(space, scorer, dev, numbers, inference, averages_states) for numbers in batch_numbers(dev)
        )
        try:
            return self._accuracy(gold, [labels for batch in batches for labels in batch.best()])
        except Infeasible:
            raise InputError(f"in the dev data, {infeasible_example(space, dev)}") from None

    def _examples(self, X: Any) -> Examples:
        check_is_fitted(self)
        common_columns(X, self._columns)
        return self._encode(X, self._vocabulary, self._space)

    def _encode(self, X: Any, vocabulary: Vocabulary, space: Any) -> Examples:
        inputs = self._read_inputs(X)
        return Examples(vocabulary.encode(inputs.blocks, inputs.place), inputs.offsets, inputs.layouts)

    def _decode(
        self, examples: Examples, method: Callable[[Batch], list[Any]], one_by_one: bool = False
    ) -> list[Any]:
        """Return the results of a method, which gives one for each example of a batch."""
        groups = ([number] for number in range(len(examples))) if one_by_one else batch_numbers(examples)
        batches = (
            Batch(self._space, self._scorer, examples, numbers, self.inference, self._averages_states)
            for numbers in groups
        )
        try:
            with gc_paused():
                return [result for batch in batches for result in method(batch)]
        except Infeasible:
            raise infeasible_example(self._space, examples) from None

    def _explain(self, examples: Examples, decision: int) -> inspection.Explanation:
        names = self._vocabulary.names(), self._space.columns()
        explanations: list[inspection.Explanation] = self._decode(
            examples, lambda batch: [inspection.explain(batch, decision, self._scorer, *names)]
        )
        return explanations[0]


def _require_known(gold: Labels) -> Labels:
    if all(label is None for labels in gold for label in labels):
        raise InputError("y has no known label")
    return gold
