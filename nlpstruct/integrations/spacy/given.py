"""The annotation that a Doc already has: layers to keep, and spans that must not be split."""

import logging
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span

from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.spacy import doc_frames, doc_layers, doc_mentions, doc_spans, doc_words
from nlpstruct.formats.spacy.doc_spans import CHUNKS, ENTITIES, AlignedSentence
from nlpstruct.formats.spacy.doc_words import DocTokens
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.task import has_layer

logger = logging.getLogger(__name__)


class GivenAnnotation:
    """Reads the layers named in `keep` and the spans named in `whole` from Docs, and predicts the rest."""

    def __init__(self, pipeline: Pipeline, keep: Collection[str], whole: Sequence[str]) -> None:
        self.keep = pipeline.run(keep).keep
        self._pipeline = pipeline
        self._whole = [name for name in whole if name not in pipeline.span_layers]
        self._kept_layers = [name for name, task in pipeline.span_layers.items() if task in self.keep]
        self._keeps_frames = not self.keep.isdisjoint({"srl", "predicates"})
        self._relations: list[str] = []
        if "parsing" in self.keep and "parsing" in pipeline.model.tasks:
            self._relations = pipeline.model.task("parsing").labels()["relations"]
        self._warned: set[str] = set()

    def has_partial_tree(self, tokens: DocTokens) -> bool:
        """Return whether the tree is kept and has gaps to fill. A complete one is not rewritten."""
        if "parsing" not in self.keep:
            return False
        roots = tokens.doc.to_array("HEAD") == 0
        return any(
            not token.is_space and (not token.dep or (roots[token.i] and token.dep_.lower() != "root"))
            for token in tokens.doc
        )

    def forbid_breaks(self, tokens: DocTokens) -> None:
        """Forbid the sentence breaks that would split a given arc, span or frame."""
        doc, unbreakable = tokens.doc, []
        if self.has_partial_tree(tokens):
            offsets = doc.to_array("HEAD").astype("int64").tolist()
            unbreakable = [
                (min(i, i + offset), max(i, i + offset) + 1) for i, offset in enumerate(offsets) if offset
            ]
            _reopen_breaks(tokens, offsets)
        spans = [span for name in self._whole for span in self._spans(doc, name)]
        spans += [span for name in self._kept_layers for span in doc_layers.get_spans(doc, name) or ()]
        if "chunking" in self.keep:
            spans += doc_spans.chunks(doc) or ()
        unbreakable += [(span.start, span.end) for span in spans]
        for frame in self._frames(doc):
            parts = [*frame.arguments, *(doc[t.i : t.i + 1] for t in frame.predicate_tokens)]
            unbreakable.append((min(part.start for part in parts), max(part.end for part in parts)))
        for start, end in unbreakable:
            tokens.breaks[start + 1 : end] = [mark or -1 for mark in tokens.breaks[start + 1 : end]]

    def breaks_between_roots(self, tokens: DocTokens, bounds: Sequence[int]) -> Iterator[int]:
        """Yield a further sentence break between any two given roots that are still in one sentence."""
        if not self.has_partial_tree(tokens):
            return
        for start, end in pairwise(bounds):
            roots = [token.i for token in tokens.doc[start:end] if token.dep_.lower() == "root"]
            for left, right in pairwise(roots):
                positions = [i for i in range(left + 1, right + 1) if tokens.breaks[i] == 0]
                after_stops = [i for i in positions if tokens.forms[i - 1] in (".", "!", "?")]
                yield from (after_stops or positions)[-1:]

    def read(self, docs: Sequence[Doc], unannotated: Sequence[Sequence[AlignedSentence]]) -> None:
        """Copy each Doc's given annotation onto its sentences."""
        for doc, aligned in zip(docs, unannotated, strict=True):
            try:
                self._read(doc, aligned)
            except ValueError as error:
                raise InputError(f"the annotation to keep contradicts itself: {error}") from None

    def annotate(self, sentences: Sequence[Sentence]) -> Iterator[Sentence]:
        # Keep only the layers that this batch has, since the pipeline would warn about the others.
        present = [name for name in self.keep if any(has_layer(name, sentence) for sentence in sentences)]
        return self._pipeline.annotate(sentences, present)

    def _read(self, doc: Doc, aligned: Sequence[AlignedSentence]) -> None:
        for name in self._whole:
            doc_layers.read_layer(aligned, name, self._spans(doc, name))
        for name in self._kept_layers:
            if (spans := doc_layers.get_spans(doc, name)) is not None:
                doc_layers.read_layer(aligned, name, spans)
        if "tagging" in self.keep:
            doc_words.read_tags(doc, aligned)
        if "parsing" in self.keep:
            doc_words.read_trees(doc, aligned)
            for sentence, _ in aligned:
                self._adapt_tree(sentence)
        if "chunking" in self.keep:
            doc_layers.read_chunks(doc, aligned)
        if "coref" in self.keep:
            doc_mentions.read_mentions(doc, aligned)
        if self._keeps_frames:
            doc_layers.read_frames(doc, aligned)

    def _adapt_tree(self, sentence: Sentence) -> None:
        """Relabel the root as the model does, and warn if the labels follow another scheme."""
        if not self._relations:
            return
        for i, label in enumerate(sentence.deprels):
            if label == "root":
                sentence.deprels[i] = self._relations[0]
            elif sentence.heads[i] == ROOT and sentence.heads.count(ROOT) > 1:
                # spaCy's parser can make white space the root of several words.
                sentence.heads[i] = sentence.deprels[i] = None
            elif label and label not in self._relations and label.partition(":")[0] not in self._relations:
                cause = f"the kept tree has labels that the model lacks, such as {label!r}"
                self._warn_once("labels", f"{cause}; roles are worse on a tree of another scheme")

    def _frames(self, doc: Doc) -> list[doc_frames.DocFrame]:
        try:
            return (doc_frames.frames(doc) or []) if self._keeps_frames else []
        except ValueError as error:
            raise InputError(str(error)) from None

    def _spans(self, doc: Doc, name: str) -> list[Span]:
        if name == CHUNKS:
            doc_spans.realign(doc)
        spans = doc_layers.get_spans(doc, ENTITIES if name == "ents" else name)
        if spans is None and len(doc):
            cause = f"a Doc has no spans called {name} to keep whole"
            self._warn_once(cause, f"{cause}; add nlpstruct after the component that sets them")
        return spans or []

    def _warn_once(self, key: str, message: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            logger.warning("%s", message)


def _reopen_breaks(tokens: DocTokens, offsets: Sequence[int]) -> None:
    """Unset the sentence breaks that spaCy derived from a partial tree as if it were complete.

    spaCy forbids a break at every token that it visits, and sets one where a root's subtree starts.
    """
    roots = [token for token in tokens.doc if not offsets[token.i]]
    derived = {token.left_edge.i for token in roots if token.dep}
    if all(mark == -1 or i in derived for i, mark in enumerate(tokens.breaks) if i):
        if any(offsets) or derived:
            tokens.breaks[1:] = [0] * (len(tokens.breaks) - 1)
        return
    heads = {i + offset for i, offset in enumerate(offsets) if offset}
    for token in roots:
        if token.i in heads:
            tokens.breaks[token.left_edge.i] = 0
