"""Flat phrases, in the manner of the CoNLL-2000 shared task."""

from .task import Chunking

__all__ = ["Chunking"]
