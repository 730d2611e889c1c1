"""The spaCy component.

spaCy imports this module whenever anyone makes a `Language`, so the engine is imported lazily.
"""

import inspect
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.util import get_lang_class, minibatch, raise_error

from nlpstruct.batching import batches, gc_paused
from nlpstruct.integrations.spacy import extensions, typography
from nlpstruct.integrations.spacy.rules import RulesSetting, load_rules, save_rules_in_config
from nlpstruct.pretrained import DEFAULT_MODEL

if TYPE_CHECKING:
    from spacy.training import Example

    from nlpstruct.formats.spacy.doc_spans import AlignedSentence
    from nlpstruct.formats.spacy.doc_words import DocTokens
    from nlpstruct.inference.pipeline import Pipeline
    from nlpstruct.integrations.spacy.given import GivenAnnotation


_MODEL_FILE = "model"
# This attribute of the chunks says that another parser made the tree, so spaCy's own noun chunks apply.
_OTHER_TREE = "other_tree"

Names = list[str] | str | None
ErrorHandler = Callable[[str, "Component", list[Doc], Exception], Any]

_chunkers: "WeakValueDictionary[int, Component]" = WeakValueDictionary()
"""The component of each vocabulary, by its id. A Doc has no other link to its pipeline."""


class Component:
    """Adds sentences, tags, a tree, and the model's other layers to a Doc, wherever it lacks them."""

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
        self._error_handler: ErrorHandler = raise_error
        self._vocab: Any = None
        self.pipeline_meta: dict[str, Any] = {}

    def attach(self, vocab: Any) -> None:
        """Serve the Docs of this vocabulary, whose language is checked when the model is loaded."""
        self._vocab, _chunkers[id(vocab)] = vocab, self

    def set_error_handler(self, error_handler: ErrorHandler) -> None:
        self._error_handler = error_handler

    def get_error_handler(self) -> ErrorHandler:
        return self._error_handler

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
        from nlpstruct.integrations.spacy.given import GivenAnnotation
        from nlpstruct.options import parse_names

        pipeline = load(model, self.tasks, keep_whole=self.keep_whole, **self._options)
        if self.keep or self.keep_whole:
            self._given = GivenAnnotation(pipeline, parse_names(self.keep), parse_names(self.keep_whole))
        if pipeline.model.needs_extra():  # `spacy package` loads the pipeline, and then reads its meta.
            requirements = self.pipeline_meta.setdefault("requirements", [])
            if not any(requirement.startswith("nlpstruct[") for requirement in requirements):
                requirements.append(f"nlpstruct[accurate]>={version('nlpstruct')}")
        languages = (pipeline.language, self._vocab.lang if self._vocab is not None else None)
        if languages[0] != languages[1] and not {None, "", "xx", "mul"}.intersection(languages):
            cause = "the nlpstruct model is for the language {!r}, but the pipeline is for {!r}"
            warnings.warn(f"{cause.format(*languages)}; set the component's model", stacklevel=2)
        return pipeline

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Annotate in batches of a limited number of words, and of at most `batch_size` Docs."""
        for group in minibatch(docs, batch_size or 1000):
            # Take about three of the engine's batches at a time, so that few are small remainders.
            for batch in batches(group, lambda doc: len(doc) // 3):
                yield from self._annotate_or_report(batch)

    def _annotate_or_report(self, docs: list[Doc]) -> list[Doc]:
        """Return the Docs that were annotated. The error handler gets each of the others by itself."""
        try:
            self._annotate(docs)
        except Exception as error:
            if len(docs) > 1 and self._error_handler is not raise_error:
                return [annotated for doc in docs for annotated in self._annotate_or_report([doc])]
            self._error_handler(self.name, self, docs, error)
            return []
        return docs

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
            self._given.read(docs, all_aligned)
        all_aligned = _analyse(pipeline, all_aligned, self._given)
        for tokens, bounds, aligned in zip(all_tokens, all_bounds, all_aligned, strict=True):
            self._write_doc(tokens, bounds, aligned)

    def predict_noun_chunks(self, doc: Doc) -> list[tuple[int, int]] | None:
        """Chunk a Doc that has this model's tree but no chunks, or return None if its tree is another's."""
        from nlpstruct.formats.spacy.doc_words import DocTokens
        from nlpstruct.inference.pipeline import Pipeline

        model = self.pipeline.model
        if not {"chunking", "parsing"} <= set(model.tasks) or not doc.has_annotation("DEP"):
            return None
        if not {token.dep_ for token in doc} <= {"ROOT", "dep", *model.task("parsing").labels()["relations"]}:
            return None
        tokens = DocTokens(doc)
        (aligned,) = _analyse(Pipeline(model, "chunking"), [tokens.unannotated_sentences(tokens.bounds())])
        return [
            (places[chunk.start], places[chunk.end - 1] + 1)
            for sentence, places in aligned
            for chunk in sentence.chunks or ()
            if chunk.label == "NP"
        ]

    def _write_doc(self, tokens: "DocTokens", bounds: list[int], aligned: list["AlignedSentence"]) -> None:
        from nlpstruct.document import ROOT
        from nlpstruct.formats.spacy.doc_layers import get_spans
        from nlpstruct.formats.spacy.doc_mentions import has_mentions, set_mentions
        from nlpstruct.formats.spacy.doc_spans import (
            CHUNKS,
            FRAMES,
            MENTIONS,
            is_partial,
            set_chunks,
            set_frames,
            set_layer,
        )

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
        for name, task in self.pipeline.span_layers.items():
            if get_spans(doc, name) is None or (self.overwrite and task not in keep):
                doc.spans.pop(name, None)
                set_layer(doc, aligned, name)
        rewrite_mentions = is_partial(doc, MENTIONS) if "coref" in keep else self.overwrite
        if "coref" in tasks and (rewrite_mentions or not has_mentions(doc)):
            set_mentions(doc, aligned)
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
        from nlpstruct.integrations.spacy.scores import score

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.attach(self._vocab)
        extensions.register_for_component()


def _analyse(
    pipeline: "Pipeline", unannotated: list[list["AlignedSentence"]], given: "GivenAnnotation | None" = None
) -> list[list["AlignedSentence"]]:
    """Return the annotated sentences of each Doc."""
    from nlpstruct.formats.spacy.doc_spans import AlignedSentence
    from nlpstruct.integrations.spacy.hyphens import JoinedWords
    from nlpstruct.integrations.spacy.multiwords import ExpandedWords

    joined = JoinedWords(pipeline, [sentence for aligned in unannotated for sentence, _ in aligned])
    words = ExpandedWords(pipeline, joined.sentences)
    analysed = words.sentences
    is_first = (number == 0 for aligned in unannotated for number in range(len(aligned)))
    for sentence, starts_doc in zip(analysed, is_first, strict=True):
        sentence.new_document = starts_doc
    if pipeline.hides_markup:
        for sentence in analysed:
            typography.note_markup(sentence)
    if given:
        analysed = list(given.annotate(analysed))
    else:
        pipeline.fill(analysed, pipeline.run())
    results = iter(joined.onto_tokens(words.onto_tokens(analysed)))
    return [[AlignedSentence(next(results), places) for _, places in aligned] for aligned in unannotated]


def realign(doc: Doc) -> Doc:
    """Realign chunks and frames with the tokens after retokenising."""
    from nlpstruct.formats.spacy import doc_spans

    doc_spans.realign(doc)
    return doc


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Yield the NP chunks, or the language's own noun chunks if another parser made the tree."""
    doc, chunks = doclike.doc, None
    if "chunks" not in doc.spans:  # `Span.as_doc` copies the tree, but no span group.
        if component := _chunkers.get(id(doc.vocab)):
            chunks = component.predict_noun_chunks(doc)
    elif not doc.spans["chunks"].attrs.get(_OTHER_TREE):
        chunks = [(span.start, span.end) for span in realign(doc).spans["chunks"] if span.label_ == "NP"]
    if chunks is not None:
        first, last = (doclike.start, doclike.end) if isinstance(doclike, Span) else (0, len(doc))
        label = doc.vocab.strings.add("NP")
        yield from ((start, end, label) for start, end in chunks if first <= start and end <= last)
    elif iterator := get_lang_class(doc.lang_ or "en").Defaults.syntax_iterators.get("noun_chunks"):
        yield from iterator(doclike)
    else:
        raise NotImplementedError("noun chunks need the chunking task of the nlpstruct component")


def make_component(
    nlp: Language,
    name: str,
    model: str = DEFAULT_MODEL,
    tasks: Names = None,
    overwrite: bool = False,
    keep: Names = None,
    keep_whole: Names = None,
    constraints: RulesSetting = None,
    joint: bool | None = None,
    time_limit: float | None = None,
    confidence: bool = False,
    predicates: Names = None,
    predicate_classes: Names = None,
    arguments: str | None = None,
    device: str | None = None,
    encoder: str | None = None,
) -> Component:
    """The factory behind `nlp.add_pipe("nlpstruct")`, whose `config` takes these settings.

    The model is loaded on first use. Settings that are not listed here are as in `nlpstruct.load`.

    Args:
        overwrite: replace the tags, tree, spans and frames that a Doc already has.
        keep: the tasks whose annotation on the Doc is kept, even with `overwrite`, and given to the model.
        keep_whole: spans that must not be split: "entities" for `doc.ents`, or a span group's name.
    """
    settings = {key: value for key, value in locals().items() if key != "nlp"}
    extensions.register_for_component()
    if nlp.lang == "en" and isinstance(nlp.tokenizer, Tokenizer):
        typography.extend_tokenizer(nlp.tokenizer)
    if rules := load_rules(constraints):
        save_rules_in_config(nlp)
    # Setting this on the vocabulary, not on each Doc, also covers Docs returned by worker processes.
    nlp.vocab.get_noun_chunks = noun_chunks
    settings["constraints"] = rules
    component = Component(**settings)
    component.attach(nlp.vocab)
    component.pipeline_meta = nlp.meta
    component.set_error_handler(nlp.default_error_handler)
    return component


Language.factory(
    "nlpstruct",
    default_config={
        name: setting.default
        for name, setting in inspect.signature(make_component).parameters.items()
        if setting.default is not setting.empty
    },
    assigns=[
        *("token.is_sent_start", "token.tag", "token.pos", "token.morph", "token.lemma"),
        *("token.head", "token.dep", "doc.sents", "doc.spans", "doc._.frames"),
    ],
    default_score_weights={"chunks_f": 0.5, "roles_f": 0.5},
    func=make_component,
)
Language.component("nlpstruct_realign", func=realign)
extensions.register_at_import()
