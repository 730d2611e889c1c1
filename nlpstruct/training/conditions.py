"""What a user can choose about training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nlpstruct.learning import Settings, Track, untracked
from nlpstruct.model import DEFAULT_MODEL
from nlpstruct.training.encoder_options import EncoderOptions


@dataclass
class Training:
    """The conditions of training.

    Attributes:
        base: the model that supplies the tasks which the data cannot teach.
        keep: the tasks whose annotation later tasks learn from as it is, in place of predictions.
        folds: for the other tasks, the number of cross-validation folds behind those predictions.
        options: choices that only a task understands, such as `language`, `decoder` and `rolesets`.
        features: the groups of templates to use, or as `-group` to leave out.
        init: a model to go on from. It also stands in for `base`.
        prune: the share of each step's weights to drop, smallest first.
        copy: tasks of the base to take over as they are, with all that they need.
        encoder: what scores the parts in place of linear features.
        checkpoint: the folder in which each epoch is saved, and from which training resumes.
    """

    settings: Settings = field(default_factory=Settings)
    base: str | Path = DEFAULT_MODEL
    keep: frozenset[str] = frozenset()
    folds: int = 4
    options: Mapping[str, Any] = field(default_factory=dict)
    track: Track = untracked
    features: Sequence[str] = ()
    init: str | Path | None = None
    prune: float = 0.0
    copy: Sequence[str] = ()
    encoder: EncoderOptions | None = None
    checkpoint: Path | None = None
