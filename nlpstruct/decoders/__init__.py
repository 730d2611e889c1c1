"""Exact decoders for scores of your own, as plain arrays. See docs/decoders.md."""

from nlpstruct.decoders.roles import RoleSets, role_constraints
from nlpstruct.decoders.sequences import LinearChain, SemiMarkov, semi_markov, viterbi
from nlpstruct.decoders.trees import NonProjectiveTrees, ProjectiveTrees, chu_liu_edmonds, eisner
from nlpstruct.errors import Infeasible
from nlpstruct.structures import AtMostOne, Excludes, Implies, RequiresEarlier

__all__ = [
    "AtMostOne",
    "Excludes",
    "Implies",
    "Infeasible",
    "LinearChain",
    "NonProjectiveTrees",
    "ProjectiveTrees",
    "RequiresEarlier",
    "RoleSets",
    "SemiMarkov",
    "chu_liu_edmonds",
    "eisner",
    "role_constraints",
    "semi_markov",
    "viterbi",
]
