"""Spaces of legal outputs and their decoders. Nothing here knows about language."""

from .base import Structure
from .chain import Chain
from .choice import Choice
from .constrained import Constrained
from .hidden import Hidden
from .listed import Listed
from .rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules
from .search import Limit, Search
from .segmentation import Segmentation
from .span_set import SpanSet
from .tree import ProjectiveTree, Tree

__all__ = [
    "AtMostOne",
    "Chain",
    "Choice",
    "Constrained",
    "Excludes",
    "Hidden",
    "Implies",
    "Limit",
    "Listed",
    "ProjectiveTree",
    "RequiresEarlier",
    "Rule",
    "Rules",
    "Search",
    "Segmentation",
    "SpanSet",
    "Structure",
    "Tree",
]
