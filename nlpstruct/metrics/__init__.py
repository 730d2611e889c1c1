"""Scores as the CoNLL shared tasks count them, also where the system's tokens and sentences are its own.

Each function takes the gold and the system's sentences, and returns percentages from 0 to 100. Gold
sentences in which a layer is unknown are left out, with whatever the system found in them.
"""

from nlpstruct.metrics.spans import score_chunking, score_roles
from nlpstruct.metrics.words import score_parsing, score_tagging

__all__ = ["score_chunking", "score_parsing", "score_roles", "score_tagging"]
