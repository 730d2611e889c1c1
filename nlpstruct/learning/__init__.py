"""Trainers. They see problems and scores, and never a task."""

from .loop import Outcome, Settings, Track, fit, untracked
from .objectives import OBJECTIVES

__all__ = ["OBJECTIVES", "Outcome", "Settings", "Track", "fit", "untracked"]
