"""Spaces of legal outputs and their decoders. Nothing here knows about language."""

from .base import Structure
from .chain import Chain
from .choice import Choice
from .constrained import Constrained
from .listed import Listed
from .rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules
from .segmentation import Segmentation
from .span_set import SpanSet
from .tree import ProjectiveTree, Tree

__all__ = [
    "AtMostOne",
    "Chain",
    "Choice",
    "Constrained",
    "Excludes",
    "Implies",
    "Listed",
    "ProjectiveTree",
    "RequiresEarlier",
    "Rule",
    "Rules",
    "Segmentation",
    "SpanSet",
    "Structure",
    "Tree",
]
