"""The model file: its schema, and how tasks are packed into it and loaded from it."""

from nlpstruct.model.file import FORMAT_VERSION, Model

__all__ = ["FORMAT_VERSION", "Model"]
