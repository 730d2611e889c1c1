"""Spaces of legal outputs and their decoders. Nothing here knows about language."""

from nlpstruct.structures.base import Structure
from nlpstruct.structures.chain import Chain
from nlpstruct.structures.choice import Choice
from nlpstruct.structures.constrained import Constrained
from nlpstruct.structures.hidden import Hidden
from nlpstruct.structures.hierarchy import Hierarchy, Scheme
from nlpstruct.structures.listed import Listed
from nlpstruct.structures.rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules
from nlpstruct.structures.search import Limit, Search
from nlpstruct.structures.second_order import CrossingSecondOrderTree, SecondOrderTree
from nlpstruct.structures.segmentation import Segmentation
from nlpstruct.structures.span_set import SpanSet
from nlpstruct.structures.tree import ProjectiveTree, Tree

__all__ = [
    "AtMostOne",
    "Chain",
    "Choice",
    "Constrained",
    "CrossingSecondOrderTree",
    "Excludes",
    "Hidden",
    "Hierarchy",
    "Implies",
    "Limit",
    "Listed",
    "ProjectiveTree",
    "RequiresEarlier",
    "Rule",
    "Rules",
    "Scheme",
    "Search",
    "SecondOrderTree",
    "Segmentation",
    "SpanSet",
    "Structure",
    "Tree",
]
