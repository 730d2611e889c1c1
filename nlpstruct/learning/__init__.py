"""Trainers. They see problems and scores, and never a task."""

from .loop import Outcome, Progress, Settings, fit
from .objectives import OBJECTIVES

__all__ = ["OBJECTIVES", "Outcome", "Progress", "Settings", "fit"]
