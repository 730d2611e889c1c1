"""The options of prediction, declared once for `nlpstruct.load`, `nlpstruct tag` and `nlpstruct evaluate`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from nlpstruct.errors import UsageError
from nlpstruct.formats import Source
from nlpstruct.inference.rule_files import Constraints
from nlpstruct.options import Option, options_of, parse_names, pop_values
from nlpstruct.structures.ilp import TIME_LIMIT
from nlpstruct.task import task_option_values


@dataclass(frozen=True, kw_only=True)
class PredictionConfig:
    """How a pipeline predicts.

    Attributes:
        task_options: the values of the options that the tasks declare.
    """

    task_options: Mapping[str, Any] = field(default_factory=dict)
    constraints: Annotated[
        Constraints | Source | None, Option("A TOML file of your own rules on labels.", "FILE")
    ] = None
    keep_whole: Annotated[
        Sequence[str],
        Option(
            "Layers of spans, such as entities, that no chunk, subtree or argument may split.",
            "LAYERS",
            parse=parse_names,
        ),
    ] = ()
    time_limit: Annotated[
        float, Option("The time that the solver may spend on one layer of one sentence.", "SECONDS", float)
    ] = TIME_LIMIT
    confidence: Annotated[
        bool,
        Option(
            "Give each arc, chunk, predicate and argument a probability, which evaluate also scores.",
            type=bool,
        ),
    ] = False
    device: Annotated[
        str | None,
        Option(
            "Run a pretrained encoder with PyTorch on this device, such as cuda. Default: without PyTorch."
        ),
    ] = None
    encoder: Annotated[
        str | Path | None,
        Option(
            "A folder with the frozen encoder that a model such as en-large needs, in place of the download.",
            "FOLDER",
        ),
    ] = None

    @classmethod
    def from_keywords(cls, tasks: Sequence[str], keywords: Mapping[str, Any]) -> "PredictionConfig":
        """Build the configuration for these tasks. None stands for an option's default."""
        keywords = dict(keywords)
        own = pop_values(options_of(cls), keywords)
        return cls(task_options=task_option_values(tasks, keywords, training=False), **own)

    def __post_init__(self) -> None:
        if not 0 < self.time_limit < math.inf:
            raise UsageError("the time limit must be a number of seconds above 0")
