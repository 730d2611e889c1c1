"""Words, sentences, parts of speech, morphological features and lemmas."""

from .task import Tagging

__all__ = ["Tagging"]
