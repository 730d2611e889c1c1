"""What a Doc brings to the component: annotation to keep, and spans that must stay whole."""

import logging
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span

from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.spacy import doc_layers, doc_spans, doc_words
from nlpstruct.formats.spacy.doc_spans import CHUNKS, ENTITIES, AlignedSentence
from nlpstruct.formats.spacy.doc_words import DocTokens
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.task import has_layer

logger = logging.getLogger(__name__)


class Given:
    """Reads, for a pipeline, the layers named in `keep` and the spans named in `whole`."""

    def __init__(self, pipeline: Pipeline, keep: Collection[str], whole: Sequence[str]) -> None:
        self.keep = pipeline.run(keep).keep
        self._pipeline, self._whole = pipeline, whole
        self._keeps_frames = not self.keep.isdisjoint({"srl", "predicates"})
        self._relations: list[str] = []
        if "parsing" in self.keep and "parsing" in pipeline.model.tasks:
            self._relations = pipeline.model.task("parsing").labels()["relations"]
        self._warned: set[str] = set()

    def is_open_tree(self, words: DocTokens) -> bool:
        """Whether a kept tree has gaps to fill. One that has none is not written again."""
        if "parsing" not in self.keep:
            return False
        roots = words.doc.to_array("HEAD") == 0
        return any(
            not token.is_space and (not token.dep or (roots[token.i] and token.dep_.lower() != "root"))
            for token in words.doc
        )

    def prepare_breaks(self, words: DocTokens) -> None:
        """Forbid the sentence breaks that would cut something given."""
        doc, stretches = words.doc, []
        if self.is_open_tree(words):
            offsets = doc.to_array("HEAD").astype("int64").tolist()
            stretches = [(min(i, i + by), max(i, i + by) + 1) for i, by in enumerate(offsets) if by]
            _reopen_breaks(words, offsets)
        spans = [span for name in self._whole for span in self._spans(doc, name)]
        if "chunking" in self.keep:
            spans += doc_spans.chunks(doc) or ()
        stretches += [(span.start, span.end) for span in spans]
        for frame in self._frames(doc):
            parts = [*frame.arguments, *(doc[t.i : t.i + 1] for t in frame.predicate_tokens)]
            stretches.append((min(part.start for part in parts), max(part.end for part in parts)))
        for start, end in stretches:
            words.breaks[start + 1 : end] = [mark or -1 for mark in words.breaks[start + 1 : end]]

    def root_breaks(self, words: DocTokens, bounds: Sequence[int]) -> Iterator[int]:
        """Further breaks, where the model has left two given roots in one sentence."""
        for start, end in pairwise(bounds if self.is_open_tree(words) else ()):
            roots = [token.i for token in words.doc[start:end] if token.dep_.lower() == "root"]
            for one, other in pairwise(roots):
                places = [i for i in range(one + 1, other + 1) if words.breaks[i] == 0]
                after_stops = [i for i in places if words.forms[i - 1] in (".", "!", "?")]
                yield from (after_stops or places)[-1:]

    def annotate(
        self, docs: Sequence[Doc], bare: Sequence[Sequence[AlignedSentence]]
    ) -> list[list[AlignedSentence]]:
        """Each Doc's sentences, with what it gives and the rest predicted."""
        for doc, placed in zip(docs, bare, strict=True):
            try:
                self._read(doc, placed)
            except ValueError as error:
                raise InputError(f"the annotation to keep contradicts itself: {error}") from None
        sentences = [sentence for placed in bare for sentence, _ in placed]
        # It is no cause for a warning that one batch of Docs has nothing to keep.
        present = [name for name in self.keep if any(has_layer(name, one) for one in sentences)]
        done = iter(list(self._pipeline.annotate(sentences, present)))
        return [[AlignedSentence(next(done), places) for _, places in placed] for placed in bare]

    def _read(self, doc: Doc, placed: Sequence[AlignedSentence]) -> None:
        for name in self._whole:
            doc_layers.read_layer(placed, name, self._spans(doc, name))
        if "tagging" in self.keep:
            doc_words.read_tags(doc, placed)
        if "parsing" in self.keep:
            doc_words.read_trees(doc, placed)
            for sentence, _ in placed:
                self._adapt_tree(sentence)
        if "chunking" in self.keep:
            doc_layers.read_chunks(doc, placed)
        if self._keeps_frames:
            doc_layers.read_frames(doc, placed)

    def _adapt_tree(self, sentence: Sentence) -> None:
        """Name the root as the model does, and warn of another scheme of labels."""
        for i, label in enumerate(sentence.deprels if self._relations else ()):
            if label == "root":
                sentence.deprels[i] = self._relations[0]
            elif sentence.heads[i] == ROOT and sentence.heads.count(ROOT) > 1:
                # spaCy's parser can make white space the root of several words.
                sentence.heads[i] = sentence.deprels[i] = None
            elif label and label not in self._relations and label.partition(":")[0] not in self._relations:
                cause = f"the kept tree has labels that the model lacks, such as {label!r}"
                self._warn("labels", f"{cause}; roles are worse on a tree of another scheme")

    def _frames(self, doc: Doc) -> list[doc_spans.DocFrame]:
        try:
            return (doc_spans.frames(doc) or []) if self._keeps_frames else []
        except ValueError as error:
            raise InputError(str(error)) from None

    def _spans(self, doc: Doc, name: str) -> list[Span]:
        if name == CHUNKS:
            doc_spans.realign(doc)
        spans = doc_layers.get_spans(doc, ENTITIES if name == "ents" else name)
        if spans is None and len(doc):
            cause = f"a Doc has no spans called {name} to keep whole"
            self._warn(cause, f"{cause}; add nlpstruct after the component that sets them")
        return spans or []

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            logger.warning("%s", message)


def _reopen_breaks(words: DocTokens, offsets: Sequence[int]) -> None:
    """Take back the marks that spaCy derived from a partial tree, as if it were whole.

    It forbids a break at every token that it goes over, and sets one where a root's subtree starts.
    """
    tops = [token for token in words.doc if not offsets[token.i]]
    derived = {token.left_edge.i for token in tops if token.dep}
    if all(mark == -1 or i in derived for i, mark in enumerate(words.breaks) if i):
        if any(offsets) or derived:
            words.breaks[1:] = [0] * (len(words.breaks) - 1)
        return
    heads = {i + offset for i, offset in enumerate(offsets) if offset}
    for token in tops:
        if token.i in heads:
            words.breaks[token.left_edge.i] = 0
