"""Turning the options that the configurations and the tasks declare into a command's flags."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from nlpstruct.cli.options import PREDICTION
from nlpstruct.options import Option, flag_for, options_of

Groups = dict[str, Mapping[str, Option]]
"""Options under the heading that `--help` gives them."""


def training_options() -> Groups:
    from nlpstruct.learning import Settings
    from nlpstruct.training.config import EncoderConfig, TrainingConfig

    shared: Groups = {
        "Model and features": options_of(TrainingConfig),
        "Trainer": options_of(Settings),
        "Encoder": options_of(EncoderConfig),
    }
    return shared | task_training_options()


def task_training_options() -> Groups:
    from nlpstruct.task import installed_tasks

    return {f"Task {task.name}": task.training_options for task in installed_tasks()}


def distillation_options() -> Groups:
    from nlpstruct.training.distillation.config import DistillationConfig

    return {"Training": options_of(DistillationConfig)}


def prediction_options() -> Groups:
    from nlpstruct.inference.config import PredictionConfig
    from nlpstruct.task import installed_tasks

    shared: Groups = {PREDICTION: options_of(PredictionConfig)}
    return shared | {f"Task {task.name}": task.prediction_options for task in installed_tasks()}


def with_declared_options(command: Callable[..., None], load: bool) -> Callable[..., None]:
    """Replace a command's `**keywords: Annotated[Any, function]` by the options that the function returns.

    A flag that is not given arrives as None. Without `load`, the command gets none of these flags.
    A parameter whose type is a dataclass is replaced by a flag for each field, and arrives as one object.
    """
    parameters, groups = {}, {}
    for name, own in inspect.signature(command).parameters.items():
        if isinstance(own.annotation, type) and is_dataclass(own.annotation):
            groups[name] = own.annotation
            for field in fields(own.annotation):
                parameters[field.name] = own.replace(
                    name=field.name, default=field.default, annotation=field.type
                )
        else:
            parameters[name] = own
    keywords = parameters.pop("keywords", None)
    if keywords and load:
        for heading, options in keywords.annotation.__metadata__[0]().items():
            for name, option in options.items():
                parameter = _parameter(option.keyword or name, option, heading)
                parameters.setdefault(parameter.name, parameter)

    @wraps(command)
    def call(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        command(**arguments)

    call.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    call.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return call


def _parameter(keyword: str, option: Option, heading: str) -> inspect.Parameter:
    description = option.help
    if option.default not in (None, "", ()) and option.type is not bool and "Default" not in description:
        description += f" Default: {option.default}."
    metavar = None if option.type is bool else option.metavar
    flag = typer.Option(
        option.flag or flag_for(keyword),
        help=description,
        metavar=metavar,
        show_default=False,
        rich_help_panel=heading,
    )
    annotation = Annotated[option.type | None, flag]  # type: ignore[name-defined]
    return inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


class GroupedCommand(TyperCommand):
    """Lists options under their headings in plain help, as Typer does only in Rich's boxes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                default = "Arguments" if parameter.param_type_name == "argument" else "Options"
                groups[getattr(parameter, "rich_help_panel", None) or default].append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)
