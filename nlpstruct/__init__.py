"""Chunking, dependency parsing and semantic role labelling from one structured-learning engine."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from nlpstruct import document
from nlpstruct.document import Document, Frame, Mention, Referent, Sentence, Span, Token
from nlpstruct.errors import InputError, ModelError, NlpstructError, UsageError

if TYPE_CHECKING:
    from nlpstruct.api import distill, event_graph, events, read, train, write
    from nlpstruct.inference.evaluation import Evaluation, evaluate
    from nlpstruct.inference.pipeline import Pipeline, load

__all__ = [
    "Document",
    "Evaluation",
    "Frame",
    "InputError",
    "Mention",
    "ModelError",
    "NlpstructError",
    "Pipeline",
    "Referent",
    "Sentence",
    "Span",
    "Token",
    "UsageError",
    "distill",
    "evaluate",
    "event_graph",
    "events",
    "load",
    "read",
    "train",
    "write",
]

# These bring in Numba, which `nlpstruct --help` should not wait for.
_LAZY = {
    **dict.fromkeys(("Pipeline", "load"), ".inference.pipeline"),
    **dict.fromkeys(("Evaluation", "evaluate"), ".inference.evaluation"),
    **dict.fromkeys(("distill", "event_graph", "events", "read", "train", "write"), ".api"),
}


def _import_on_call(module: str, function: str) -> Callable[..., Any]:
    return lambda argument: getattr(import_module(module, __name__), function)(argument)


document.hooks.from_conllu = _import_on_call(".formats.conllu.token_lists", "from_token_list")
document.hooks.to_conllu = _import_on_call(".formats.in_memory", "to_conllu")
document.hooks.to_networkx = _import_on_call(".render.graphs", "to_networkx")
document.hooks.to_html = _import_on_call(".render.html", "fragment")
document.hooks.sentence_to_dict = _import_on_call(".formats.in_memory", "to_dict")
document.hooks.frame_to_dict = _import_on_call(".formats.jsonl.writer", "frame_to_dict")
document.hooks.is_negated = _import_on_call(".semantics.negation", "is_negated")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
