"""Importing optional dependencies."""

from importlib import import_module
from typing import Any

from nlpstruct.errors import ModelError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or raise `ModelError` with the command that installs its extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        cause = f"{purpose} needs {(error.name or module).partition('.')[0]}, which is not installed"
        raise ModelError(f'{cause}: pip install "nlpstruct[{extra}]"') from None
