"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any

from nlpstruct.errors import ModelError


def from_extra(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that gives the install command."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        cause = f"{purpose} needs {(error.name or module).partition('.')[0]}, which is not installed"
        raise ModelError(f'{cause}: pip install "nlpstruct[{extra}]"') from None
