"""Trainers. They see problems and scores, and never a task."""

from .loop import Outcome, Track, fit, untracked
from .settings import TRAINERS, Settings

__all__ = ["TRAINERS", "Outcome", "Settings", "Track", "fit", "untracked"]
