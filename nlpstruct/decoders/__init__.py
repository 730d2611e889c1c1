"""Exact decoders for scores of your own, as plain arrays. See docs/estimators.md."""

from nlpstruct.decoders.sequences import LinearChain, SemiMarkov, semi_markov, viterbi
from nlpstruct.decoders.trees import NonProjectiveTrees, ProjectiveTrees, chu_liu_edmonds, eisner
from nlpstruct.errors import Infeasible

__all__ = [
    "Infeasible",
    "LinearChain",
    "NonProjectiveTrees",
    "ProjectiveTrees",
    "SemiMarkov",
    "chu_liu_edmonds",
    "eisner",
    "semi_markov",
    "viterbi",
]
