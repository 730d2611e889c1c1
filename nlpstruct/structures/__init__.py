"""Spaces of legal outputs and their decoders. Nothing here knows about language."""

from .base import Structure
from .chain import Chain
from .choice import Choice
from .constrained import Constrained
from .hidden import Hidden
from .hierarchy import Hierarchy, Scheme
from .listed import Listed
from .rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules
from .search import Limit, Search
from .second_order import CrossingSecondOrderTree, SecondOrderTree
from .segmentation import Segmentation
from .span_set import SpanSet
from .tree import ProjectiveTree, Tree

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
