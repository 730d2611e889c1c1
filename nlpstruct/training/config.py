"""The options of training, declared once for `nlpstruct.train` and `nlpstruct train`."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from nlpstruct.errors import InputError, ModelError, UsageError
from nlpstruct.formats import open_source
from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.learning import Settings
from nlpstruct.learning.settings import CONVERGING_EPOCHS, DEFAULT_MARGIN
from nlpstruct.model import Model
from nlpstruct.options import Option, TaskOptions, options_of, parse_names, pop_values
from nlpstruct.pretrained import DEFAULT_BASE
from nlpstruct.task import corpus_reader, task_class, task_option_values, with_requirements

SMALL_ENCODER = "small"
_DEFAULT_BATCH, _BATCHED_WORDS = 4, 15_000
_ENCODER_TRAINERS = ("crf", "local", "ibt", "m3n")


def read_clusters(path: str | Path) -> dict[str, str]:
    """Map each cluster's bit string to its words, joined by tabs.

    Each line of a text file has a bit string, a word and optionally a count.
    """
    try:
        model = Model.open(path)
    except ModelError:
        return _read_brown_clusters(path)
    for name in model.tasks:
        if clusters := model.description(name)["state"].get("clusters"):
            return dict(clusters)
    raise ModelError(f"{path}: this model has no word clusters")


def _read_brown_clusters(path: str | Path) -> dict[str, str]:
    source, clusters = open_source(path), defaultdict(list)
    for number, line in enumerate(split_lines(source.text), 1):
        if not line.strip():
            continue
        fields = line.strip().split("\t" if "\t" in line else None)
        if not 2 <= len(fields) <= 3 or fields[0].strip("01"):
            raise InputError("expected a path of bits and a word, as in: 0110 tea", source.name, number)
        clusters[fields[0]].append(fields[1])
    if not clusters:
        raise InputError("there are no word clusters in this file", source.name)
    return {bits: "\t".join(words) for bits, words in clusters.items()}


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """The encoder to train in place of linear features.

    Attributes:
        folder: for a model that is trained further, where its frozen encoder is, if the user says so.
    """

    name: Annotated[
        str,
        Option(
            "The encoder to use in place of linear features: a Hugging Face encoder or its folder, "
            "or small for a fast BiLSTM that is trained from scratch.",
            parse=str,
            keyword="encoder",
        ),
    ] = ""
    device: Annotated[str, Option("The PyTorch device to train on, such as cuda.")] = "cpu"
    learning_rate: Annotated[
        float | None, Option("The encoder's peak learning rate. Default: chosen by its size.", "RATE", float)
    ] = None
    bfloat16: Annotated[
        bool,
        Option("Train in mixed precision, which is faster only on hardware that supports it.", type=bool),
    ] = False
    adapter: Annotated[
        int | None,
        Option(
            "Leave the pretrained encoder frozen, and train and save only adapters of this rank, such as 32.",
            "RANK",
            int,
        ),
    ] = None
    layers: Annotated[
        int | None, Option("Use only the lowest N layers of the pretrained encoder. Default: all.", "N", int)
    ] = None
    frozen_layers: Annotated[int, Option("Keep the pretrained weights of the lowest N layers.", "N", int)] = 0
    dropout: Annotated[
        float | None,
        Option(
            "The dropout rate of the encoder and its heads. Default: the encoder's own, and 0.15.",
            "RATE",
            float,
        ),
    ] = None
    folder: str | None = None

    def __post_init__(self) -> None:
        if any(number is not None and number < 1 for number in (self.adapter, self.layers)):
            raise UsageError("the adapters' rank and the number of layers must be at least 1")
        if (self.adapter or self.layers) and self.name == SMALL_ENCODER:
            raise UsageError("`adapter=` and `layers=` are for a pretrained encoder, not for the small one")
        if self.learning_rate is not None and not 0 <= self.learning_rate < math.inf:
            raise UsageError("the learning rate must be at least 0")
        if self.frozen_layers < 0:
            raise UsageError("the number of frozen layers must be at least 0")
        if self.frozen_layers and self.name == SMALL_ENCODER:
            raise UsageError("the small encoder has no pretrained layers to freeze")
        if self.dropout is not None and not 0 <= self.dropout < 1:
            raise UsageError("the dropout rate must be at least 0 and below 1")

    @property
    def short_name(self) -> str:
        """The name without a folder's path, which is of no use on another machine."""
        return Path(self.name).resolve().name if Path(self.name).is_dir() else self.name


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """All that decides a trained model, besides its data. A contradictory one raises `UsageError`.

    Attributes:
        tasks: the tasks that were asked for.
        task_options: the values of the options that those tasks and their requirements declare.
        batch_by_size: whether a large corpus is trained in batches, whatever `settings` says.
    """

    tasks: Sequence[str]
    settings: Settings = field(default_factory=Settings)
    encoder: EncoderConfig | None = None
    task_options: Mapping[str, Any] = field(default_factory=dict)
    batch_by_size: bool = False
    base: Annotated[
        str | Path,
        Option(
            "The model to copy prerequisite tasks from when the data has no annotation for them.", "MODEL"
        ),
    ] = DEFAULT_BASE
    copy: Annotated[
        Sequence[str], Option("Further tasks to copy from --base.", "TASKS", parse=parse_names)
    ] = ()
    init: Annotated[
        str | Path | None,
        Option("A model to continue training from, in place of --base. Its other tasks are kept.", "MODEL"),
    ] = None
    keep: Annotated[
        Sequence[str],
        Option(
            "Train later tasks on the gold annotation of these tasks, not on predictions.",
            "TASKS",
            parse=parse_names,
        ),
    ] = ()
    folds: Annotated[
        int, Option("The number of cross-validation folds whose predictions later tasks train on.", "N", int)
    ] = 4
    features: Annotated[
        Sequence[str],
        Option("The feature groups to use, or as -GROUP to leave out.", "GROUPS", parse=parse_names),
    ] = ()
    clusters: Annotated[
        Mapping[str, str] | None,
        Option(
            "Word clusters in the format of Brown clusters, or a model that has some.",
            "FILE",
            parse=read_clusters,
        ),
    ] = None
    prune: Annotated[float, Option("Drop this share of the weights, smallest first.", "SHARE", float)] = 0.0

    @classmethod
    def from_keywords(cls, tasks: Sequence[str], keywords: Mapping[str, Any]) -> "TrainingConfig":
        """Build the configuration from flat keyword arguments. None stands for an option's default."""
        keywords = dict(keywords)
        settings, encoder, own = (
            pop_values(options_of(part), keywords) for part in (Settings, EncoderConfig, cls)
        )
        if "init" in own:
            encoder = _with_settings_of(Model.open(own["init"]), with_requirements(tasks), encoder)
        if "name" not in encoder:
            for name, value in encoder.items():
                if name not in ("bfloat16", "frozen_layers") or value:
                    raise UsageError(f"`{name}=` is for `encoder=`")
        if "tolerance" in settings:
            settings.setdefault("epochs", CONVERGING_EPOCHS)
        if "name" in encoder:
            settings.setdefault("trainer", "crf")
        elif tasks:
            first = task_class(tasks[0])
            if first.default_trainer == "ibt" and settings.keys().isdisjoint(("trainer", "margin")):
                settings["margin"] = DEFAULT_MARGIN
                own["batch_by_size"] = "batch" not in settings
            if settings.setdefault("trainer", first.default_trainer) == first.default_trainer:
                settings.setdefault("c", first.default_c)
        return cls(
            tasks=tasks,
            settings=Settings(**settings),
            encoder=EncoderConfig(**encoder) if "name" in encoder else None,
            task_options=task_option_values(with_requirements(tasks), keywords, training=True),
            **own,
        )

    def for_corpus(self, words: int) -> "TrainingConfig":
        """Batches are twice as fast and as accurate, unless the corpus is so small that updates are few."""
        if self.batch_by_size and words >= _BATCHED_WORDS:
            return replace(self, settings=replace(self.settings, batch=_DEFAULT_BATCH))
        return self

    @property
    def order(self) -> list[str]:
        """The tasks that were asked for and all that they require, in the order of training."""
        return with_requirements(self.tasks)

    @property
    def state_options(self) -> TaskOptions:
        """The `options` that a task's `check_options`, `build_state` and `merge_states` receive."""
        return TaskOptions(self.task_options, self.clusters, self.encoder is not None, self.init is not None)

    def __post_init__(self) -> None:
        if not self.tasks or self.folds < 2:
            raise UsageError("training needs a task, and at least 2 folds")
        if not 0 <= self.prune < 1:
            raise UsageError("the share of weights to prune must be at least 0 and below 1")
        reader = corpus_reader(with_requirements([*self.tasks, *self.copy]))
        for name in ("encoder", "clusters", "keep"):
            if getattr(self, name):
                reader.require_sentences(f"`{name}=`")
        if self.encoder:
            self._check_for_encoder()
        if self.init is not None and (self.features or self.clusters):
            raise UsageError("a model that is trained further keeps its features and its clusters")
        for name in self.tasks:
            if name in self.copy:
                raise UsageError(f"the task {name} cannot be both trained and copied")
        for name in self.keep:
            task_class(name)
        for name in self.settings.unused():
            cause = f"the trainer {self.settings.trainer} has no use here for `{name}=`"
            raise UsageError(f"{cause} without `hidden=`" if name == "state_prior" else cause)

    def _check_for_encoder(self) -> None:
        settings = self.settings
        if settings.trainer not in _ENCODER_TRAINERS:
            cause = f"the prior of the trainer {settings.trainer} needs linear weights"
            raise UsageError(f"{cause}; with `encoder=`, choose from {', '.join(_ENCODER_TRAINERS)}")
        changed = [
            name
            for name in ("c", "hidden", "batch", "tolerance")
            if getattr(settings, name) != getattr(Settings, name)
        ]
        changed += [name for name in ("features", "prune", "clusters") if getattr(self, name)]
        if self.folds != TrainingConfig.folds:
            changed.append("folds")
        if changed:
            raise UsageError(f"`{changed[0]}=` is for linear features, and has no use with `encoder=`")


def continued_encoder(init: Model, order: Sequence[str]) -> dict[str, Any]:
    """Return the conditions of the encoder that training these tasks continues from, if they have one."""
    encoders = [init.conditions[name].get("encoder") for name in order if name in init.tasks]
    return dict(next(filter(None, reversed(encoders)), {}))


def _with_settings_of(init: Model, order: Sequence[str], given: dict[str, Any]) -> dict[str, Any]:
    """Complete the encoder's options by those of the encoder that training continues from."""
    saved = continued_encoder(init, order)
    if not saved:
        if "name" in given:
            raise UsageError(
                f"with `encoder=`, `init=` needs a model with an encoder, and {init.name} has none"
            )
        return given
    kept = {key: saved.get(key) for key in ("name", "adapter", "layers", "frozen_layers")}
    if "name" in given and kept["adapter"] and Path(given["name"]).is_dir():
        given = given | {"name": kept["name"], "folder": given["name"]}
    for key, value in kept.items():
        if given.get(key, value) != value:
            keyword = "encoder" if key == "name" else key
            raise UsageError(f"a model that is trained further keeps its encoder, so leave out `{keyword}=`")
    return given | kept
