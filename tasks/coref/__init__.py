"""Coreference: which mentions in a document refer to the same thing."""

from .task import Coreference

__all__ = ["Coreference"]
