"""The spaCy component.

spaCy imports this module whenever anyone makes a `Language`, so the engine is imported lazily.
"""

import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import get_lang_class, minibatch

from nlpstruct.integrations.spacy_rules import RulesSetting, load_rules, save_rules_in_config
from nlpstruct.pretrained import DEFAULT_MODEL
from nlpstruct.runtime.batching import batches, gc_paused

if TYPE_CHECKING:
    from spacy.training import Example

    from nlpstruct.formats.spacy.doc_spans import AlignedSentence, DocFrame
    from nlpstruct.formats.spacy.doc_words import DocTokens
    from nlpstruct.inference.pipeline import Pipeline
    from nlpstruct.integrations.spacy_given import GivenAnnotation

_MODEL_FILE = "model"
# This attribute of the chunks says that another parser made the tree, so spaCy's own noun chunks apply.
_OTHER_TREE = "other_tree"

Names = list[str] | str | None


class Component:
    """Adds sentences, tags, a tree, chunks and frames to a Doc, wherever it lacks them."""

    def __init__(
        self,
        name: str,
        model: str,
        tasks: Names,
        overwrite: bool,
        keep: Names = None,
        keep_whole: Names = None,
        **options: Any,
    ) -> None:
        """`options` are passed to `nlpstruct.load`. None stands for an option's default."""
        self.name, self.tasks, self.overwrite = name, tasks, overwrite
        self.keep, self.keep_whole = keep or [], keep_whole or []
        self._options = {key: value for key, value in options.items() if value is not None}
        self.rules = options.get("constraints")
        self._given: GivenAnnotation | None = None
        # The model is loaded lazily: when a saved pipeline is restored, this file may no longer exist.
        self._model: str | bytes = str(Path(model).resolve()) if Path(model).is_file() else model
        self._pipeline: Pipeline | None = None

    @property
    def pipeline(self) -> "Pipeline":
        """The underlying nlpstruct pipeline, which is loaded on first use."""
        if self._pipeline is None:
            if isinstance(self._model, str):
                self._pipeline = self._load(self._model)
            else:
                with tempfile.TemporaryDirectory() as folder:
                    Path(folder, _MODEL_FILE).write_bytes(self._model)
                    self._pipeline = self._load(Path(folder, _MODEL_FILE))
                self._pipeline.model.name = f"the model of {self.name!r}"
        return self._pipeline

    def _load(self, model: str | Path) -> "Pipeline":
        from nlpstruct.inference.pipeline import load
        from nlpstruct.integrations.spacy_given import GivenAnnotation
        from nlpstruct.options import parse_names

        pipeline = load(model, self.tasks, keep_whole=self.keep_whole, **self._options)
        if self.keep or self.keep_whole:
            self._given = GivenAnnotation(pipeline, parse_names(self.keep), parse_names(self.keep_whole))
        return pipeline

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Annotate in batches of a limited number of words, and of at most `batch_size` Docs."""
        for group in minibatch(docs, batch_size or 1000):
            # Take about three of the engine's batches at a time, so that few are small remainders.
            for batch in batches(group, lambda doc: len(doc) // 3):
                self._annotate(batch)
                yield from batch

    @gc_paused()
    def _annotate(self, docs: list[Doc]) -> None:
        from nlpstruct.formats.spacy.doc_words import DocTokens, Keys

        pipeline = self.pipeline
        keys: Keys = {}
        all_tokens = [DocTokens(doc, keys) for doc in docs]
        all_bounds = self._sentence_bounds(all_tokens)
        all_aligned = [
            tokens.unannotated_sentences(bounds)
            for tokens, bounds in zip(all_tokens, all_bounds, strict=True)
        ]
        if self._given:
            all_aligned = self._given.annotate(docs, all_aligned)
        else:
            # The sentences are new, so the copies that `Pipeline.annotate` makes would only cost time.
            sentences = (sentence for aligned in all_aligned for sentence, _ in aligned)
            list(pipeline.fill(sentences, pipeline.run()))
        for tokens, bounds, aligned in zip(all_tokens, all_bounds, all_aligned, strict=True):
            self._write_doc(tokens, bounds, aligned)

    def _write_doc(self, tokens: "DocTokens", bounds: list[int], aligned: list["AlignedSentence"]) -> None:
        from nlpstruct.document import ROOT
        from nlpstruct.formats.spacy.doc_spans import CHUNKS, FRAMES, is_partial, set_chunks, set_frames

        doc, tasks, given = tokens.doc, self.pipeline.tasks, self._given
        keep = given.keep if given else frozenset()
        with_confidence = self._options.get("confidence", False)

        def should_write(task: str, key: str) -> bool:
            """A kept span group is rewritten only if it gains something, since it may hold other data."""
            rewrite = (with_confidence or is_partial(doc, key)) if task in keep else self.overwrite
            return task in tasks and (rewrite or key not in doc.spans)

        had_tree = tokens.has_tree
        rewrite_tree = given.has_partial_tree(tokens) if given and "parsing" in keep else self.overwrite
        writes_tree = "parsing" in tasks and (rewrite_tree or not had_tree)
        if len(doc):
            tokens.set_tags(aligned, self.overwrite and "tagging" not in keep)
            if writes_tree:
                for sentence, _ in aligned:
                    if sentence.words and not any(sentence.deprels):
                        # An unparsed sentence gets a flat tree, or spaCy would lose its boundaries.
                        sentence.heads = [ROOT, *[0] * (len(sentence) - 1)]
                        sentence.deprels = ["dep"] * len(sentence)
                tokens.set_trees(aligned, bounds)  # spaCy derives the sentence breaks from the trees.
            elif not had_tree:
                tokens.set_breaks(bounds)
            if writes_tree or (with_confidence and "parsing" in keep):
                tokens.set_confidences(aligned)
        if should_write("chunking", CHUNKS):
            set_chunks(doc, aligned)
            doc.spans[CHUNKS].attrs[_OTHER_TREE] = had_tree and not writes_tree
        if should_write("srl", FRAMES) or ("srl" in tasks and "predicates" in keep and "srl" not in keep):
            set_frames(doc, aligned)
        doc.noun_chunks_iterator = noun_chunks

    def _sentence_bounds(self, all_tokens: list["DocTokens"]) -> list[list[int]]:
        """Return each Doc's sentence boundaries, predicting them wherever the Doc leaves them unset."""
        given = self._given
        if given:
            for tokens in all_tokens:
                given.forbid_breaks(tokens)
        bounds = [tokens.bounds() for tokens in all_tokens]
        unsplit = []
        for number, tokens in enumerate(all_tokens):
            if 0 in tokens.breaks[1:] and (not tokens.has_tree or (given and given.has_partial_tree(tokens))):
                unsplit += [(number, passage) for passage in tokens.unannotated_sentences(bounds[number])]
        splits = self.pipeline.split_words([sentence for _, (sentence, _) in unsplit]) if unsplit else []
        for (number, (_, positions)), ranges in zip(unsplit, splits, strict=True):
            starts = (positions[start] for start, _ in ranges[1:])
            bounds[number] += [start for start in starts if all_tokens[number].breaks[start] == 0]
        if given:
            for tokens, doc_bounds in zip(all_tokens, bounds, strict=True):
                doc_bounds += given.breaks_between_roots(tokens, sorted(doc_bounds))
        return [sorted(doc_bounds) for doc_bounds in bounds]

    def score(self, examples: Iterable["Example"], **_: Any) -> dict[str, Any]:
        """Return the scores for `nlp.evaluate`."""
        from nlpstruct.integrations.spacy_scores import score

        return score(list(examples), self.pipeline.tasks)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return self._model if isinstance(self._model, bytes) else self.pipeline.model.to_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        self._model, self._pipeline = data, None
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save the model too, even a bundled one, so that an upgrade does not change the predictions."""
        data = self.to_bytes()
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _MODEL_FILE).write_bytes(data)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        self._pipeline = self._load(Path(path, _MODEL_FILE))
        self._model = str(Path(path, _MODEL_FILE).resolve())
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker gets the model's bytes: compiled code cannot be pickled.
        return vars(self) | {"_model": self.to_bytes(), "_pipeline": None, "_given": None}


def frames(doc: Doc) -> list["DocFrame"] | None:
    """The getter of `doc._.frames`."""
    from nlpstruct.formats.spacy import doc_spans

    return doc_spans.frames(doc)


def confidence(item: Token | Span) -> float | None:
    """Return the probability that a token's arc, a chunk or an argument is correct, or None if unknown."""
    from nlpstruct.formats.spacy import doc_confidence

    if isinstance(item, Token):
        return doc_confidence.of_token(item)
    if not item.id and item.label_ == "NP":
        # `noun_chunks` yields new Spans, so look up the stored chunk. It may be stale or missing.
        with suppress(IndexError):
            chunks = item.doc.spans.get("chunks", ())
            chunk = chunks[bisect_left(chunks, item.start, key=lambda chunk: chunk.start)]
            if (chunk.start, chunk.end, chunk.label) == (item.start, item.end, item.label):
                item = chunk
    return doc_confidence.of_span(item)


def _shared_confidence(item: Token | Span) -> Any:
    """The getter of `._.confidence`. It prefers a value that another package stored under that name."""
    place = (item.idx, None) if isinstance(item, Token) else (item.start_char, item.end_char)
    return item.doc.user_data.get(("._.", "confidence", *place), confidence(item))


def realign(doc: Doc) -> Doc:
    """Realign chunks and frames with the tokens after retokenising."""
    from nlpstruct.formats.spacy import doc_spans

    doc_spans.realign(doc)
    return doc


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Yield the NP chunks, or the language's own noun chunks if another parser made the tree."""
    doc = doclike.doc
    if "chunks" in doc.spans and not doc.spans["chunks"].attrs.get(_OTHER_TREE):
        start, end = (doclike.start, doclike.end) if isinstance(doclike, Span) else (0, len(doc))
        for span in realign(doc).spans["chunks"]:
            if span.label_ == "NP" and start <= span.start and span.end <= end:
                yield span.start, span.end, span.label
    elif iterator := get_lang_class(doc.lang_ or "en").Defaults.syntax_iterators.get("noun_chunks"):
        yield from iterator(doclike)
    else:
        raise NotImplementedError("noun chunks need the chunking task of the nlpstruct component")


def make_component(
    nlp: Language,
    name: str,
    model: str,
    tasks: Names,
    overwrite: bool,
    keep: Names,
    keep_whole: Names,
    constraints: RulesSetting,
    joint: bool | None,
    time_limit: float | None,
    confidence: bool,
) -> Component:
    """The factory behind `nlp.add_pipe("nlpstruct")`."""
    Doc.set_extension("frames", getter=frames, force=True)
    for cls in (Token, Span):
        # Other packages use this name too, so it is registered only here, and only if it is free.
        if not cls.has_extension("confidence"):
            cls.set_extension("confidence", getter=_shared_confidence)
    if rules := load_rules(constraints):
        save_rules_in_config(nlp)
    # Setting this on the vocabulary, not on each Doc, also covers Docs returned by worker processes.
    nlp.vocab.get_noun_chunks = noun_chunks
    options = {"constraints": rules, "joint": joint, "time_limit": time_limit, "confidence": confidence}
    return Component(name, model, tasks, overwrite, keep, keep_whole, **options)


Language.factory(
    "nlpstruct",
    default_config={
        "model": DEFAULT_MODEL,
        "tasks": None,
        "overwrite": False,
        "keep": None,
        "keep_whole": None,
        "constraints": None,
        "joint": None,
        "time_limit": None,
        "confidence": False,
    },
    assigns=[
        *("token.is_sent_start", "token.tag", "token.pos", "token.morph", "token.lemma"),
        *("token.head", "token.dep", "doc.sents", "doc.spans", "doc._.frames"),
    ],
    default_score_weights={"chunks_f": 0.5, "roles_f": 0.5},
    func=make_component,
)
Language.component("nlpstruct_realign", func=realign)
# A process that only reads saved Docs never makes the component.
if not Doc.has_extension("frames"):
    Doc.set_extension("frames", getter=frames)
Token.set_extension("nlpstruct_confidence", getter=confidence, force=True)
Span.set_extension("nlpstruct_confidence", getter=confidence, force=True)
