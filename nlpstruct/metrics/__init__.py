"""Scores as the CoNLL shared tasks count them, also where the system's tokens and sentences are its own.

Each scorer takes the gold and the system's sentences, and returns percentages from 0 to 100. Gold
sentences in which a layer is unknown are left out, with whatever the system found in them.
"""

from nlpstruct.metrics.report import (
    AttachmentMetric,
    ChunkMetric,
    Metric,
    RoleMetric,
    SpanMetric,
    TaggingMetric,
)
from nlpstruct.metrics.resampling import confidence_interval, paired_test
from nlpstruct.metrics.spans import score_chunking, score_roles, score_spans
from nlpstruct.metrics.words import score_parsing, score_tagging

__all__ = [
    "AttachmentMetric",
    "ChunkMetric",
    "Metric",
    "RoleMetric",
    "SpanMetric",
    "TaggingMetric",
    "confidence_interval",
    "paired_test",
    "score_chunking",
    "score_parsing",
    "score_roles",
    "score_spans",
    "score_tagging",
]
