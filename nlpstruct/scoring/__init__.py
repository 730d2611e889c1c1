"""What gives parts their scores."""

from .items import Items, Table
from .linear import Block, LinearScorer
from .problem import Problem, Scorer, Trainable
from .templates import Templates
from .words import code, codes, word_table

__all__ = [
    "Block",
    "Items",
    "LinearScorer",
    "Problem",
    "Scorer",
    "Table",
    "Templates",
    "Trainable",
    "code",
    "codes",
    "word_table",
]
