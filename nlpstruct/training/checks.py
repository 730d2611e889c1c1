"""Refusing options of training that have no use, or that contradict each other, before any work starts."""

from collections.abc import Sequence

from nlpstruct.errors import UsageError
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.task import file_task, task_class
from nlpstruct.training.conditions import Training

_FOR_ENCODERS = ("crf", "local", "ibt", "m3n")
_OWNERS = {"decoder": "parsing", "order": "parsing", "core": "srl", "rolesets": "srl", "inner": "records"}


def check_options(training: Training, asked: Sequence[str], order: Sequence[str]) -> None:
    """`order` is the tasks that were `asked` for, and all that they need."""
    settings, options = training.settings, training.options
    if not asked or training.folds < 2:
        raise UsageError("training needs a task, and at least 2 folds")
    if not 0 <= training.prune < 1:
        raise UsageError("the share of weights to prune must be at least 0 and below 1")
    if kind := file_task([*order, *training.copy]):
        unused = {
            "encoder": training.encoder,
            "clusters": options.get("clusters"),
            "lang": options.get("language"),
        }
        if option := next(
            (name for name, value in (unused | {"keep": training.keep}).items() if value), None
        ):
            raise UsageError(f"--{option} is for sentences, and the task {kind.name} reads {kind.units[0]}")
    if training.encoder:
        _check_for_encoder(training)
    if training.init is not None and (training.features or options.get("clusters") or options.get("order")):
        raise UsageError("a model that is trained further keeps its features, its clusters and its order")
    if both := [name for name in asked if name in training.copy]:
        raise UsageError(f"the task {both[0]} cannot be both trained and copied")
    for name in training.keep:
        task_class(name)
    if idle := settings.unused():
        name = idle[0].replace("laplace", "lambda").replace("_", "-")
        cause = f"the trainer {settings.trainer} has no use here for --{name}"
        raise UsageError(f"{cause} without --hidden" if name == "state-prior" else cause)
    for option, task in _OWNERS.items():
        if options.get(option) and task not in order:
            raise UsageError(f"--{option} is for the task {task}, which is not being trained")


def _check_for_encoder(training: Training) -> None:
    settings = training.settings
    if settings.trainer not in _FOR_ENCODERS:
        cause = f"the trainer {settings.trainer} needs linear weights, for its prior"
        raise UsageError(f"{cause}; with --encoder, choose from {', '.join(_FOR_ENCODERS)}")
    linear = {
        **{name: getattr(settings, name) != getattr(Settings, name) for name in ("c", "hidden", "batch")},
        "features": training.features,
        "init": training.init,
        "prune": training.prune,
        "folds": training.folds != type(training).folds,
        "clusters": training.options.get("clusters"),
        "order 2": training.options.get("order") == 2,
    }
    for name, value in linear.items():
        if value:
            raise UsageError(f"--{name} is for linear features, and has no use with --encoder")


def check_init(init: Model, names: Sequence[str], hidden: int) -> None:
    """Whether the named tasks can go on from the model's weights."""
    for name in (name for name in names if name in init.tasks):
        if "encoder" in init.conditions[name]:
            raise UsageError(
                f"--init goes on from linear weights, and the {name} of {init.name} has an encoder"
            )
        if other := [step.hidden for step in init.task(name).steps if step.refined and step.hidden != hidden]:
            raise UsageError(f"a model that is trained further keeps its states: give --hidden {other[0]}")
