"""Trainers. They see problems and scores, and never a task."""

from nlpstruct.learning.compaction import at_rest
from nlpstruct.learning.loop import Outcome, Track, fit, untracked
from nlpstruct.learning.settings import TRAINERS, Settings
from nlpstruct.learning.state import Checkpoint, State

__all__ = ["TRAINERS", "Checkpoint", "Outcome", "Settings", "State", "Track", "at_rest", "fit", "untracked"]
