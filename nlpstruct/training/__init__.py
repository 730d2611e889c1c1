"""Training a model, each task on what the earlier ones would really have told it."""

from .conditions import Training
from .run import train_model

__all__ = ["Training", "train_model"]
