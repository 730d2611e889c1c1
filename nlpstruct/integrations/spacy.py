"""The spaCy component.

spaCy imports this module whenever anyone makes a `Language`, so the engine is imported only on use.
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

from nlpstruct.integrations.spacy_rules import Setting, rules_of, save_rules_in_config
from nlpstruct.runtime.batching import batches, gc_paused

if TYPE_CHECKING:
    from spacy.training import Example

    from nlpstruct.formats.spacy.doc_spans import AlignedSentence, DocFrame
    from nlpstruct.formats.spacy.doc_words import DocTokens
    from nlpstruct.inference.pipeline import Pipeline
    from nlpstruct.integrations.spacy_given import Given

_MODEL_FILE = "model"
# Set on the chunks of a Doc whose tree another parser made, and whose noun chunks are that parser's.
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
        """`options` are those of `nlpstruct.load`; None stands for the default."""
        self.name, self.tasks, self.overwrite = name, tasks, overwrite
        self.keep, self.keep_whole = keep or [], keep_whole or []
        self._options = {key: value for key, value in options.items() if value is not None}
        self.rules = options.get("constraints")
        self._given: Given | None = None
        # A saved pipeline is made before its own model is read, and by then this file may be gone.
        self._model: str | bytes = str(Path(model).resolve()) if Path(model).is_file() else model
        self._pipeline: Pipeline | None = None

    @property
    def pipeline(self) -> "Pipeline":
        """The nlpstruct pipeline inside, opened on first use."""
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
        from nlpstruct.integrations.spacy_given import Given
        from nlpstruct.options import parse_names

        pipeline = load(model, self.tasks, keep_whole=self.keep_whole, **self._options)
        if self.keep or self.keep_whole:
            self._given = Given(pipeline, parse_names(self.keep), parse_names(self.keep_whole))
        return pipeline

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Annotate in batches, which are cut by their words. `batch_size` limits their Docs as well."""
        for some in minibatch(docs, batch_size or 1000):
            # Several of the engine's batches at a time, so that few of them are small remainders.
            for batch in batches(some, lambda doc: len(doc) // 3):
                self._annotate(batch)
                yield from batch

    @gc_paused()
    def _annotate(self, docs: list[Doc]) -> None:
        from nlpstruct.formats.spacy.doc_words import DocTokens, Keys

        pipeline = self.pipeline
        keys: Keys = {}
        texts = [DocTokens(doc, keys) for doc in docs]
        all_bounds = self._bounds(texts)
        found = [words.unannotated_sentences(bounds) for words, bounds in zip(texts, all_bounds, strict=True)]
        if self._given:
            found = self._given.annotate(docs, found)
        else:
            # The sentences are new, so the copies that `Pipeline.annotate` makes would only cost time.
            list(pipeline.fill((sentence for placed in found for sentence, _ in placed), pipeline.run()))
        for words, bounds, placed in zip(texts, all_bounds, found, strict=True):
            self._write(words, bounds, placed)

    def _write(self, words: "DocTokens", bounds: list[int], placed: list["AlignedSentence"]) -> None:
        from nlpstruct.document import ROOT
        from nlpstruct.formats.spacy.doc_spans import CHUNKS, FRAMES, is_partial, set_chunks, set_frames

        doc, tasks, given = words.doc, self.pipeline.tasks, self._given
        keep, rates = given.keep if given else frozenset(), self._options.get("confidence", False)

        def sets(task: str, key: str) -> bool:
            """A kept group that gains nothing stays as it is, with whatever else its spans hold."""
            is_wanted = (rates or is_partial(doc, key)) if task in keep else self.overwrite
            return task in tasks and (is_wanted or key not in doc.spans)

        had_tree = words.has_tree
        is_wanted = given.is_open_tree(words) if given and "parsing" in keep else self.overwrite
        sets_tree = "parsing" in tasks and (is_wanted or not had_tree)
        if len(doc):
            words.set_tags(placed, self.overwrite and "tagging" not in keep)
            if sets_tree:
                for refused in (
                    sentence for sentence, _ in placed if sentence.words and not any(sentence.deprels)
                ):
                    # Among parsed sentences, spaCy keeps the breaks only of those that have some tree.
                    refused.heads = [ROOT, *[0] * (len(refused) - 1)]
                    refused.deprels = ["dep"] * len(refused)
                words.set_trees(placed, bounds)  # spaCy derives the breaks from whole trees
            elif not had_tree:
                words.set_breaks(bounds)
            if sets_tree or (rates and "parsing" in keep):
                words.set_confidences(placed)
        if sets("chunking", CHUNKS):
            set_chunks(doc, placed)
            doc.spans[CHUNKS].attrs[_OTHER_TREE] = had_tree and not sets_tree
        if sets("srl", FRAMES) or ("srl" in tasks and "predicates" in keep and "srl" not in keep):
            set_frames(doc, placed)
        doc.noun_chunks_iterator = noun_chunks

    def _bounds(self, texts: list["DocTokens"]) -> list[list[int]]:
        """Each Doc's sentence breaks: those it has, and the model's wherever it leaves them open."""
        given = self._given
        if given:
            for words in texts:
                given.prepare_breaks(words)
        bounds = [words.bounds() for words in texts]
        stretches = [
            (number, stretch)
            for number, words in enumerate(texts)
            if 0 in words.breaks[1:] and (not words.has_tree or (given and given.is_open_tree(words)))
            for stretch in words.unannotated_sentences(bounds[number])
        ]
        found = self.pipeline.split_words([sentence for _, (sentence, _) in stretches]) if stretches else []
        for (number, (_, places)), ranges in zip(stretches, found, strict=True):
            starts = (places[start] for start, _ in ranges[1:])
            bounds[number] += [start for start in starts if texts[number].breaks[start] == 0]
        if given:
            for words, some in zip(texts, bounds, strict=True):
                some += given.root_breaks(words, sorted(some))
        return [sorted(some) for some in bounds]

    def score(self, examples: Iterable["Example"], **_: Any) -> dict[str, Any]:
        """The scores for `nlp.evaluate`."""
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
    """The probability that a token's head and label, a chunk or an argument is right; None if unknown."""
    from nlpstruct.formats.spacy import doc_confidence

    if isinstance(item, Token):
        return doc_confidence.of_token(item)
    if not item.id and item.label_ == "NP":
        # spaCy makes the spans of `noun_chunks` anew. The group may be stale, or have no such chunk.
        with suppress(IndexError):
            chunks = item.doc.spans.get("chunks", ())
            chunk = chunks[bisect_left(chunks, item.start, key=lambda chunk: chunk.start)]
            if (chunk.start, chunk.end, chunk.label) == (item.start, item.end, item.label):
                item = chunk
    return doc_confidence.of_span(item)


def _shared_confidence(item: Token | Span) -> Any:
    """The getter of `._.confidence`. A package that finds the name taken may store its own values there."""
    place = (item.idx, None) if isinstance(item, Token) else (item.start_char, item.end_char)
    return item.doc.user_data.get(("._.", "confidence", *place), confidence(item))


def realign(doc: Doc) -> Doc:
    """Move chunks and frames onto the tokens that retokenising has left."""
    from nlpstruct.formats.spacy import doc_spans

    doc_spans.realign(doc)
    return doc


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """The NP chunks, or the language's own noun chunks where the tree is another parser's."""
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
    constraints: Setting,
    joint: bool | None,
    time_limit: float | None,
    confidence: bool,
) -> Component:
    """The factory behind `nlp.add_pipe("nlpstruct")`."""
    Doc.set_extension("frames", getter=frames, force=True)
    for kind in (Token, Span):
        # The name is a common one, so it is taken only for those who use the component, and if it is free.
        if not kind.has_extension("confidence"):
            kind.set_extension("confidence", getter=_shared_confidence)
    if rules := rules_of(constraints):
        save_rules_in_config(nlp)
    # On the vocabulary, unlike on a Doc, this reaches the Docs that come back from worker processes.
    nlp.vocab.get_noun_chunks = noun_chunks
    options = {"constraints": rules, "joint": joint, "time_limit": time_limit, "confidence": confidence}
    return Component(name, model, tasks, overwrite, keep, keep_whole, **options)


Language.factory(
    "nlpstruct",
    default_config={
        "model": "en-fast",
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
