"""The spaCy component.

spaCy imports this module whenever anyone makes a `Language`, so the engine is imported only on use.
"""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import get_lang_class, minibatch

from ..batching import batches

if TYPE_CHECKING:
    from spacy.training import Example

    from ..formats.doc_spans import DocFrame
    from ..formats.doc_words import Words
    from ..pipeline import Pipeline

_MODEL_FILE = "model"
# Set on the chunks of a Doc whose tree another parser made, and whose noun chunks are that parser's.
_OTHER_TREE = "other_tree"


class Component:
    """Adds sentences, tags, a tree, chunks and frames to a Doc, wherever it lacks them."""

    def __init__(self, name: str, model: str, tasks: list[str] | str | None, overwrite: bool) -> None:
        self.name, self.tasks, self.overwrite = name, tasks, overwrite
        # A saved pipeline is made before its own model is read, and by then this file may be gone.
        self._model: str | bytes = str(Path(model).resolve()) if Path(model).is_file() else model
        self._pipeline: Pipeline | None = None

    @property
    def pipeline(self) -> "Pipeline":
        """The nlpstruct pipeline inside, opened on first use."""
        if self._pipeline is None:
            from ..pipeline import load

            if isinstance(self._model, str):
                self._pipeline = load(self._model, self.tasks)
            else:
                with tempfile.TemporaryDirectory() as folder:
                    Path(folder, _MODEL_FILE).write_bytes(self._model)
                    self._pipeline = load(Path(folder, _MODEL_FILE), self.tasks)
                self._pipeline.model.name = f"the model of {self.name!r}"
        return self._pipeline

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

    def _annotate(self, docs: list[Doc]) -> None:
        from ..formats.doc_spans import CHUNKS, FRAMES, set_chunks, set_frames
        from ..formats.doc_words import Keys, Words

        tasks = self.pipeline.tasks
        keys: Keys = {}
        texts = [Words(doc, keys) for doc in docs]
        all_bounds = self._bounds(texts)
        bare = [words.bare(bounds) for words, bounds in zip(texts, all_bounds, strict=True)]
        # The sentences are new, so the copies that `Pipeline.annotate` makes would only cost time.
        list(self.pipeline.fill((sentence for placed in bare for sentence, _ in placed), self.pipeline.run()))
        for doc, words, bounds, placed in zip(docs, texts, all_bounds, bare, strict=True):
            had_tree = words.has_tree
            sets_tree = "parsing" in tasks and (self.overwrite or not had_tree)
            if len(doc):
                words.set_tags(placed, self.overwrite)
                if sets_tree:
                    words.set_trees(placed, bounds)  # spaCy derives the breaks from whole trees
                elif not had_tree:
                    words.set_breaks(bounds)
            if "chunking" in tasks and (self.overwrite or CHUNKS not in doc.spans):
                set_chunks(doc, placed)
                doc.spans[CHUNKS].attrs[_OTHER_TREE] = had_tree and not sets_tree
            if "srl" in tasks and (self.overwrite or FRAMES not in doc.spans):
                set_frames(doc, placed)
            doc.noun_chunks_iterator = noun_chunks

    def _bounds(self, texts: list["Words"]) -> list[list[int]]:
        """Each Doc's sentence breaks: those it has, and the model's wherever it leaves them open."""
        bounds = [words.bounds() for words in texts]
        stretches = [
            (number, stretch)
            for number, words in enumerate(texts)
            if 0 in words.breaks[1:] and not words.has_tree
            for stretch in words.bare(bounds[number])
        ]
        found = self.pipeline.split_words([sentence for _, (sentence, _) in stretches]) if stretches else []
        for (number, (_, places)), ranges in zip(stretches, found, strict=True):
            starts = (places[start] for start, _ in ranges[1:])
            bounds[number] += [start for start in starts if texts[number].breaks[start] == 0]
        return [sorted(some) for some in bounds]

    def score(self, examples: Iterable["Example"], **_: Any) -> dict[str, Any]:
        """The scores for `nlp.evaluate`."""
        from .spacy_scores import score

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
        from ..pipeline import load

        self._pipeline = load(Path(path, _MODEL_FILE), self.tasks)
        self._model = str(Path(path, _MODEL_FILE).resolve())
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker gets the model's bytes: compiled code cannot be pickled.
        return vars(self) | {"_model": self.to_bytes(), "_pipeline": None}


def frames(doc: Doc) -> list["DocFrame"] | None:
    """The getter of `doc._.frames`."""
    from ..formats import doc_spans

    return doc_spans.frames(doc)


def realign(doc: Doc) -> Doc:
    """Move chunks and frames onto the tokens that retokenising has left."""
    from ..formats import doc_spans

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
    nlp: Language, name: str, model: str, tasks: list[str] | str | None, overwrite: bool
) -> Component:
    """The factory behind `nlp.add_pipe("nlpstruct")`."""
    Doc.set_extension("frames", getter=frames, force=True)
    # On the vocabulary, unlike on a Doc, this reaches the Docs that come back from worker processes.
    nlp.vocab.get_noun_chunks = noun_chunks
    return Component(name, model, tasks, overwrite)


Language.factory(
    "nlpstruct",
    default_config={"model": "en-fast", "tasks": None, "overwrite": False},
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
