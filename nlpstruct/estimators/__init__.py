"""scikit-learn estimators that put the trainers to work on your own features. See docs/estimators.md."""

from nlpstruct.errors import import_extra

import_extra("sklearn", "estimators", "nlpstruct.estimators")

from nlpstruct.estimators.arcs import ArcParser
from nlpstruct.estimators.classifier import ConstrainedClassifier
from nlpstruct.estimators.comparison import compare
from nlpstruct.estimators.constraints import AtMostOne, Excludes, Implies, LegalOutputs, Linear
from nlpstruct.estimators.scorers import f1_score, f1_scorer
from nlpstruct.estimators.sequences import SequenceLabeler

__all__ = [
    "ArcParser",
    "AtMostOne",
    "ConstrainedClassifier",
    "Excludes",
    "Implies",
    "LegalOutputs",
    "Linear",
    "SequenceLabeler",
    "compare",
    "f1_score",
    "f1_scorer",
]
