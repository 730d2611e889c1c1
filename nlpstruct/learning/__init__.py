"""Trainers. They see problems and scores, and never a task."""

from .loop import Outcome, Track, fit, untracked
from .resting import at_rest
from .settings import TRAINERS, Settings
from .state import Checkpoint, State

__all__ = ["TRAINERS", "Checkpoint", "Outcome", "Settings", "State", "Track", "at_rest", "fit", "untracked"]
