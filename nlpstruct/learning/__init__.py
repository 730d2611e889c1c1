"""The trainers. They see problems and scores, and never a task."""

from nlpstruct.learning.compaction import compact
from nlpstruct.learning.linear import Outcome, fit
from nlpstruct.learning.loop import Learner, Progress, Track, run_epochs, untracked
from nlpstruct.learning.settings import TRAINERS, Settings
from nlpstruct.learning.state import Checkpoint, State

__all__ = [
    "TRAINERS",
    "Checkpoint",
    "Learner",
    "Outcome",
    "Progress",
    "Settings",
    "State",
    "Track",
    "compact",
    "fit",
    "run_epochs",
    "untracked",
]
