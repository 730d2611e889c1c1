"""The names of earlier releases. Every alias lives here, and nothing in nlpstruct itself uses one."""

from collections.abc import Callable, Container, Iterable, Mapping
from operator import attrgetter
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

_Class = TypeVar("_Class", bound=type)

_MODULE_ALIASES = {
    "nlpstruct.arrays": {"within": "nlpstruct.arrays:apply_mask"},
    "nlpstruct.integrations.spacy": {
        "confidence": "nlpstruct.integrations.spacy_extensions:confidence",
        "frames": "nlpstruct.integrations.spacy_extensions:frames",
    },
    "nlpstruct.metrics": {
        "full_scores": "nlpstruct.compat:full_scores",
        "sentence_counts": "nlpstruct.compat:sentence_counts",
    },
    "nlpstruct.step": {"Labelled": "nlpstruct.step:RuleScopes"},
    "nlpstruct.task": {
        "Such": "nlpstruct.task:Predicate",
        "file_task": "nlpstruct.compat:file_task",
        "has_counts": "nlpstruct.compat:has_counts",
    },
}
_MEMBER_ALIASES = {
    "CrossingSecondOrderTree": {"alternatives": "pseudo_marginals"},
    "Hidden": {
        "believe": "posterior",
        "drawn": "random_posterior",
        "spread": "expected_counts",
        "expected": "expected_scores",
        "gate_amounts": "gate_counts",
    },
    "Hierarchy": {"flows": "run_chart", "elders": "previous_siblings"},
}
_STEP_HOOKS = {
    "pose": "build_problem",
    "lessons": "training_examples",
    "exercises": "split_examples",
    "variations": "augment",
    "unpruned": "unpruned_problem",
    "labelled": "rule_scopes",
    "givens": "given_annotation",
    "gains": "decoding_scores",
    "weigh": "set_confidences",
}
_CALIBRATION_ARGUMENT = {"gains": 2, "weigh": 4}
"""The hooks that now take a `Calibration`, and its position among their arguments."""
_ON_THE_PREDICTOR = {
    "scorer": "scorer",
    "hidden": "hidden",
    "sharpness": "calibration.inverse_temperature",
    "trained_sharpness": "calibration.decoding_inverse_temperature",
    "curve": "calibration.curve",
    "weighs": "has_confidences",
    "problem": "build_problem",
    "predict": "predict",
    "k_best": "k_best",
    "search": "search",
    "with_states": "with_hidden_states",
}
_TASK_HOOKS = {
    "twice": "also_train_on_gold_inputs",
    "trainer": "default_trainer",
    "check": "check_options",
    "survey": "build_state",
    "merge": "merge_states",
    "ceiling": "candidate_recall",
    "judge": "judge_confidences",
    "before": "before_main_step",
    "after": "after_main_step",
    "redo": "reannotate",
}

_IGNORED_BY_COMPARE = ("core",)
_PREDICTOR = "_linked_predictor"


def module_aliases(module: str) -> Callable[[str], Any]:
    """Return the `__getattr__` through which a module offers its old names."""

    def lookup(name: str) -> Any:
        if name not in _MODULE_ALIASES[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return resolve_name(_MODULE_ALIASES[module][name])

    return lookup


def member_aliases(cls: _Class) -> _Class:
    """Decorate a class, so that it offers the old names of its members."""
    for old, new in _MEMBER_ALIASES[cls.__name__].items():
        setattr(cls, old, property(attrgetter(new)))
    return cls


def link(step: Any, predictor: Any) -> None:
    """Remember a step's predictor, which has the attributes that steps used to have."""
    vars(step)[_PREDICTOR] = predictor


def _alias_hooks(cls: type, hooks: Mapping[str, str]) -> None:
    """Give a new class each hook under both names, so that overriding or calling either one works."""
    for old, new in hooks.items():
        # The definition that counts is the nearest one under either name. It may be a mixin's.
        nearest = next(vars(base) for base in cls.__mro__ if old in vars(base) or new in vars(base))
        position = _CALIBRATION_ARGUMENT.get(old)
        if new not in nearest:
            setattr(cls, new, _without_calibration(nearest[old], position) if position else nearest[old])
        elif old not in nearest:
            setattr(cls, old, _with_calibration(nearest[new], position) if position else nearest[new])


def _without_calibration(hook: Callable[..., Any], position: int) -> Callable[..., Any]:
    return lambda step, *arguments: hook(step, *arguments[:position], *arguments[position + 1 :])


def _with_calibration(hook: Callable[..., Any], position: int) -> Callable[..., Any]:
    def call(step: Any, *arguments: Any) -> Any:
        predictor = vars(step)[_PREDICTOR]
        return hook(step, *arguments[:position], predictor.calibration, *arguments[position:])

    return call


class StepAliases:
    """A base class of `Step`."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _alias_hooks(cls, _STEP_HOOKS)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in _ON_THE_PREDICTOR and _PREDICTOR in vars(self):
                return attrgetter(_ON_THE_PREDICTOR[name])(vars(self)[_PREDICTOR])
            return object.__getattribute__(self, name)


class TaskAliases:
    """A base class of `Task`."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _alias_hooks(cls, _TASK_HOOKS)

    @classmethod
    def corpus(cls: Any, paths: Any, encoding: str | None = None) -> list[Any]:
        """Read the examples of a `FileTask`."""
        return list(cls.corpus_reader().read_files(paths, encoding))


def without_ignored_options(keywords: Mapping[str, Any], declared: Container[str]) -> dict[str, Any]:
    """Drop the options that `compare` has always accepted even for a task that does not declare them."""
    return {k: value for k, value in keywords.items() if k in declared or k not in _IGNORED_BY_COMPARE}


def _metric(name: str) -> Any:
    """Return the named task's metric. Any other name stands for that layer of `Sentence.spans`."""
    for task in resolve_name("nlpstruct.task:installed_tasks")():
        if task.name == name and task.evaluation_metric():
            return task.evaluation_metric()
    return resolve_name("nlpstruct.metrics:SpanMetric")(name)


def full_scores(task: str, gold: Any, system: Any, *, spurious: bool = True, seed: int = 0) -> Any:
    return _metric(task).report(gold, system, spurious, seed)


def sentence_counts(task: str, gold: Any, system: Any, *, spurious: bool = True) -> Any:
    return _metric(task).counts(gold, system, spurious)


def has_counts(name: str) -> bool:
    return resolve_name("nlpstruct.task:task_class")(name).evaluation_metric() is not None


def file_task(names: Iterable[str]) -> Any:
    tasks, names = resolve_name("nlpstruct.task"), list(names)
    tasks.corpus_reader(names)
    return next((task for task in map(tasks.task_class, names) if issubclass(task, tasks.FileTask)), None)
