"""Scorers, which give each part of a structure a score, and the inputs that they read."""

from nlpstruct.scoring.encoder.heads import Head
from nlpstruct.scoring.encoder.scorer import NeuralScorer
from nlpstruct.scoring.items import Items, Problem, Scorer, Table, Trainable
from nlpstruct.scoring.linear.scorer import Block, LinearScorer
from nlpstruct.scoring.linear.templates import Templates
from nlpstruct.scoring.words import code, codes, word_table

__all__ = [
    "Block",
    "Head",
    "Items",
    "LinearScorer",
    "NeuralScorer",
    "Problem",
    "Scorer",
    "Table",
    "Templates",
    "Trainable",
    "code",
    "codes",
    "word_table",
]
