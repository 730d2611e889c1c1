"""Training a model, each task on what the earlier ones would really have told it."""

from nlpstruct.training.conditions import Training
from nlpstruct.training.run import train_model

__all__ = ["Training", "train_model"]
