"""The annotation types that every layer shares.

A sentence keeps a list per column, so that tasks read and fill whole columns at once.
`Token` objects are made only on request.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from nlpstruct.roles import describe, predicate_class, split_label

if TYPE_CHECKING:
    import conllu
    import networkx

ROOT = -1
"""The value in `Sentence.heads` for the root of the tree."""

_MAX_SENTENCES_SHOWN = 20
_TREE_CONFIDENCE_EXPONENT = 0.6
"""Wrong arcs come in groups, so the plain product of the arcs' confidences is too low. Fitted on dev data."""


class Hooks:
    """The functions from higher layers that this module's methods call, and that it may not import."""

    from_conllu: Callable[[conllu.TokenList], Sentence]
    to_conllu: Callable[[Sentence], conllu.TokenList]
    to_networkx: Callable[[Sentence], networkx.MultiDiGraph[int]]
    to_html: Callable[[Sequence[Sentence]], str]
    sentence_to_dict: Callable[[Sentence], dict[str, Any]]
    frame_to_dict: Callable[[Frame], dict[str, Any]]
    is_negated: Callable[[Frame], bool]


hooks = Hooks()
"""Filled in by `nlpstruct/__init__.py`."""


class Token(NamedTuple):
    """A read-only view of one word.

    Attributes:
        i: its position in the sentence, from 0.
        head: the position of its head, or None for the root and where there is no tree.
        confidence: if requested, the probability that its head and label are right.
    """

    i: int
    text: str
    start_char: int
    end_char: int
    lemma: str | None
    upos: str | None
    xpos: str | None
    feats: str | None
    head: int | None
    deprel: str | None
    confidence: float | None = None


@dataclass(slots=True, unsafe_hash=True)
class Span:
    """A labelled range of words, such as a chunk or an argument. `end` is exclusive.

    `head_word` is set for an argument that is annotated by its head, as in CoNLL-2009. Unless the corpus has
    the span too, the range is then that one word.

    Examples:
        >>> Span(Sentence(["Ola", "Berg", "left"]), 0, 2, "PER").text
        'Ola Berg'
    """

    sentence: Sentence = field(compare=False)
    start: int
    end: int
    label: str
    confidence: float | None = field(default=None, compare=False)
    head_word: int | None = field(default=None, compare=False)

    @property
    def start_char(self) -> int:
        return self.sentence.start_char + self.sentence.offsets[self.start][0]

    @property
    def end_char(self) -> int:
        return self.sentence.start_char + self.sentence.offsets[self.end - 1][1]

    @property
    def text(self) -> str:
        offsets = self.sentence.offsets
        return self.sentence.text[offsets[self.start][0] : offsets[self.end - 1][1]]

    @property
    def head(self) -> Token | None:
        """The span's syntactic head ("Friday" in "on Friday"), or None if there is no tree."""
        sentence = self.sentence
        if self.head_word is not None:
            return _token(sentence, self.head_word)

        def rank(word: int) -> tuple[bool, int]:
            depth, ancestor = 0, sentence.heads[word]
            while ancestor is not None and ancestor != ROOT and depth < len(sentence):
                depth, ancestor = depth + 1, sentence.heads[ancestor]
            return sentence.deprels[word] == "punct", depth

        attached = [word for word in range(self.start, self.end) if sentence.heads[word] is not None]
        return _token(sentence, min(attached, key=rank)) if attached else None

    @property
    def pieces(self) -> list[Span]:
        """This argument and its continuations (`C-`), in order. Any other span is its own only piece."""
        role = self.label.removeprefix("C-")
        pieces = [self]
        for other in self._arguments():
            if other.start > self.start and other.label == role:
                break
            if other.start > self.start and other.label == f"C-{role}":
                pieces.append(other)
        return pieces

    @property
    def referent(self) -> Span | None:
        """The argument that a reference (`R-`) such as "who" refers to: the nearest, preferably before it."""
        prefix, role = split_label(self.label)
        if prefix != "R-":
            return None
        candidates = [other for other in self._arguments() if other.label == role]
        return min(candidates, key=lambda c: (c.start > self.start, abs(c.start - self.start)), default=None)

    def _arguments(self) -> list[Span]:
        """Return the arguments of the frame that this span belongs to."""
        frames = self.sentence.frames or ()
        return next((f.arguments for f in frames if any(a is self for a in f.arguments)), [])

    def __repr__(self) -> str:
        return f"<{self.label} {self.start}:{self.end} {self.text!r}>"


class Referent(NamedTuple):
    """The words that best name what a mention refers to. They may be in an earlier sentence."""

    text: str
    start_char: int
    end_char: int


@dataclass(slots=True, unsafe_hash=True, repr=False)
class Mention(Span):
    """A phrase or a pronoun that refers to something. Its `label` is the kind of thing, if a corpus has it.

    Attributes:
        chain: the number of that thing, which all its mentions in the document share.
        referent: the thing's fullest name so far, or else a noun phrase. None where the model is not sure.
        confidence: the probability that the best referent is right, whether or not it is given.
        link: what the task `coref` needs to find the chain. Files do not hold this.
    """

    label: str = ""
    chain: int = field(default=0, kw_only=True)
    referent: Referent | None = field(default=None, kw_only=True, compare=False)  # type: ignore[assignment]
    link: Any = field(default=None, kw_only=True, compare=False)

    @property
    def is_resolved(self) -> bool:
        """Whether its referent says more than its own words do."""
        return self.referent is not None and self.referent.text not in self.text

    def __repr__(self) -> str:
        return f"<Mention of {self.chain} {self.text!r}>"


@dataclass(slots=True)
class Frame:
    """A predicate and its arguments, in the order of the sentence.

    `predicate_tokens` holds all the words of a predicate such as "give ... up"; they are not
    among the arguments. `functions` maps the roleset's numbered roles to PropBank's function
    tags (`ARG0` to `PAG`) where a model knows them. `complete` matters in a sentence with
    `partial_roles`: it says that this frame has all its arguments.
    """

    sentence: Sentence = field(compare=False)
    predicate: int
    predicate_tokens: tuple[int, ...]
    roleset: str | None
    arguments: list[Span] = field(default_factory=list)
    functions: Mapping[str, str] = field(default_factory=dict, compare=False)
    confidence: float | None = field(default=None, compare=False)
    complete: bool = False

    @property
    def text(self) -> str:
        """The words of the predicate."""
        return self._join(self.sentence.words[i] for i in self.predicate_tokens)

    @property
    def lemma(self) -> str:
        """The lemma of the predicate, with its particle: "give up"."""
        sentence = self.sentence
        return self._join(sentence.lemmas[i] or sentence.words[i].lower() for i in self.predicate_tokens)

    @staticmethod
    def _join(words: Iterable[str]) -> str:
        """The spaCy component has predicates such as "re", "-", "elect"."""
        return " ".join(words).replace(" - ", "-")

    @property
    def predicate_class(self) -> str:
        """One of "verbs", "nouns", "adjectives" and "auxiliaries"."""
        sentence = self.sentence
        return predicate_class(self.roleset, sentence.upos[self.predicate], sentence.xpos[self.predicate])

    @property
    def negated(self) -> bool:
        """Whether the sentence denies the event, as with "not", "no one" and "failed to"."""
        return hooks.is_negated(self)

    @property
    def modal(self) -> bool:
        """Whether a modal verb such as "may" or "will" is an argument."""
        return any(argument.label == "ARGM-MOD" for argument in self.arguments)

    def describe(self, label: str) -> str:
        """Return a numbered role's description in PropBank, such as "giver", or "" if it has none."""
        return describe(self.roleset, label)

    def to_dict(self) -> dict[str, Any]:
        """Return the frame as JSON Lines has it."""
        return hooks.frame_to_dict(self)

    def _repr_html_(self) -> str:
        alone = self.sentence.copy()
        alone.frames = [frame for frame in alone.frames or () if frame.predicate == self.predicate]
        return hooks.to_html([alone])

    def __repr__(self) -> str:
        arguments = "".join(f" {argument.label}={argument.text!r}" for argument in self.arguments)
        return f"<Frame {self.roleset or self.text}{arguments}>"


class Sentence:
    """A sentence's words and their annotation. None always means "not annotated".

    Args:
        words: the syntactic words.
        text: the sentence as it is written in the input. By default the words, with spaces between them.
        offsets: each word's (start, end) within `text`. The words of a multiword token that do
            not spell it ("du" for "de le") share the whole token's offsets.
            Unless given, they are computed on first use.
        start_char: where `text` starts in raw input; 0 for formats with one word per row.
        source: the input file.
        line: the sentence's first line in it.
        id: the sentence's id.

    Attributes:
        lemmas: a value or None for each word, as in `upos`, `xpos`, `feats` and `deprels`.
        heads: each word's head, counted from 0, or -1 for the root.
        chunks: the base phrases.
        frames: the predicates with their arguments.
        chunk_tags: the tags that the chunks were read from, for strict scoring.
        partial_chunks: while `chunks` is None, what is known of them: an IOB2 or BIOES tag, or None,
            for each word.
        spans: further layers of spans by name, such as "entities". A missing name is unknown.
        partial_spans: for a layer that `spans` lacks, what is known of it, as in `partial_chunks`.
        mentions: the phrases that refer to something, in order, each with its chain.
        partial_mentions: whether `mentions` has only some chains, each of them in full.
        markup: the words that the tokeniser found to be tags, emphasis marks and the like. The rest is
            analysed without them. Files do not hold this.
        constituency: a phrase-structure tree as CoNLL-2005 and CoNLL-2012 have it: for each word, its tag
            and its cell of the tree, such as ("DT", "(S(NP*").
        confidences: if requested, the probability that each word's head and label are right.
        rank: for one of the k best analyses, its rank, from 1.
        score: the model's score of that analysis.
        partial_roles: whether `frames` may lack predicates or arguments.
        document: the id of its document, in an input that has a document in each row or line.
        part: the number of that document's part, in CoNLL-2012.
        meta: the other fields of that row or line.
        new_document: whether a document starts with this sentence.
        new_paragraph: whether a paragraph does.
        new_text: whether an unrelated text does, as each line of JSON that has no tokens is.
        context: while a task that reads documents works on it, the sentences just before it.
        starts_in_quotation: whether such a task found it to continue a quotation.
        comments: the comment lines of a CoNLL-U sentence.
        deps: its DEPS column, as `misc` is its MISC column. Both are None for other formats.
        extra_rows: the rows of multiword tokens and empty nodes, each with the number of words before it.

    Examples:
        >>> sentence = Sentence(["Kim", "slept"])
        >>> sentence.frames = [Frame(sentence, 1, (1,), "sleep.01", [Span(sentence, 0, 1, "ARG0")])]
        >>> sentence.frames
        [<Frame sleep.01 ARG0='Kim'>]
    """

    def __init__(
        self,
        words: Sequence[str],
        text: str | None = None,
        offsets: Sequence[tuple[int, int]] | None = None,
        *,
        start_char: int = 0,
        source: str | None = None,
        line: int | None = None,
        id: str | None = None,
    ) -> None:
        if isinstance(words, str):
            raise TypeError("a Sentence takes a list of words; to split a text, use nlpstruct.load().split")
        self.words = list(words)
        self.text = " ".join(self.words) if text is None else text
        self._spelt = tuple(self.words)  # A word that is corrected later keeps its place in the text.
        if offsets is not None:
            self.offsets = list(offsets)
        self.start_char = start_char
        self.source = source
        self.line = line
        self.id = id
        self.document: str | None = None
        self.part: int | None = None
        self.meta: dict[str, Any] = {}
        self.new_document = False
        self.new_paragraph = False
        self.new_text = False
        self.context: tuple[Sentence, ...] | None = None
        self.starts_in_quotation = False
        size = len(self.words)
        self.lemmas: list[str | None] = [None] * size
        self.upos: list[str | None] = [None] * size
        self.xpos: list[str | None] = [None] * size
        self.feats: list[str | None] = [None] * size
        self.heads: list[int | None] = [None] * size
        self.deprels: list[str | None] = [None] * size
        self.chunks: list[Span] | None = None
        self.chunk_tags: list[str] | None = None
        self.partial_chunks: list[str | None] | None = None
        self.spans: dict[str, list[Span]] = {}
        self.partial_spans: dict[str, list[str | None]] = {}
        self.mentions: list[Mention] | None = None
        self.partial_mentions = False
        self.markup: Sequence[int] = ()
        self.constituency: list[tuple[str, str]] | None = None
        self.confidences: list[float] | None = None
        self.rank: int | None = None
        self.score: float | None = None
        self.frames: list[Frame] | None = None
        self.partial_roles = False
        self.comments: list[str] = []
        self.deps: list[str] | None = None
        self.misc: list[str] | None = None
        self.extra_rows: list[tuple[int, list[str]]] = []

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        return locate_words(self._spelt, self.text)

    @property
    def tokens(self) -> list[Token]:
        return [_token(self, i) for i in range(len(self))]

    @property
    def confidence(self) -> float | None:
        """The probability that every head and label is right, or None without `confidences`."""
        if self.confidences is None:
            return None
        as_written = (round(confidence, 4) for confidence in self.confidences)
        return math.pow(math.prod(as_written), _TREE_CONFIDENCE_EXPONENT)

    @property
    def is_annotated(self) -> bool:
        """Whether it has any tags, tree, chunks or frames."""
        columns = (self.upos, self.xpos, self.lemmas, self.feats, self.deprels)
        layers = (self.chunks, self.partial_chunks, self.frames)
        has_heads = any(head is not None for head in self.heads)
        return has_heads or any(map(any, columns)) or any(layer is not None for layer in layers)

    def copy(self) -> Sentence:
        """Return a copy whose annotation can be changed without affecting this sentence."""
        clone = copy(self)
        vars(clone).update({name: list(value) for name, value in vars(self).items() if type(value) is list})

        def copy_spans(spans: list[Span]) -> list[Span]:
            return [Span(clone, s.start, s.end, s.label, s.confidence, s.head_word) for s in spans]

        if self.chunks is not None:
            clone.chunks = copy_spans(self.chunks)
        if self.frames is not None:
            clone.frames = [
                replace(f, sentence=clone, arguments=copy_spans(f.arguments)) for f in self.frames
            ]
        if self.mentions is not None:
            clone.mentions = [replace(mention, sentence=clone) for mention in self.mentions]
        clone.meta = dict(self.meta)
        clone.spans = {name: copy_spans(spans) for name, spans in self.spans.items()}
        clone.partial_spans = {name: list(tags) for name, tags in self.partial_spans.items()}
        return clone

    @staticmethod
    def from_conllu(tokens: conllu.TokenList) -> Sentence:
        """Convert a `TokenList` of the `conllu` library, as if it were a CoNLL-U file of one sentence."""
        return hooks.from_conllu(tokens)

    def to_conllu(self) -> conllu.TokenList:
        """Return a `TokenList` of the `conllu` library, with chunks, roles and other spans in `misc`."""
        return hooks.to_conllu(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the sentence as JSON Lines has it."""
        return hooks.sentence_to_dict(self)

    def to_networkx(self) -> networkx.MultiDiGraph[int]:
        """Return a graph of the words. An edge's `kind` is "dependency" or "role" (to an argument's head).

        A node has the word's columns, with the XPOS under the name `tag`.
        """
        return hooks.to_networkx(self)

    def __len__(self) -> int:
        return len(self.words)

    def _repr_html_(self) -> str:
        return hooks.to_html([self])

    def __repr__(self) -> str:
        return f"<Sentence {self.text!r}>"


@dataclass
class Document:
    """A text and its sentences."""

    text: str
    sentences: list[Sentence]

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    @property
    def chains(self) -> dict[int, list[Mention]]:
        """The mentions of each thing that the text speaks of, by the number of its chain."""
        chains: dict[int, list[Mention]] = {}
        for sentence in self.sentences:
            for mention in sentence.mentions or ():
                chains.setdefault(mention.chain, []).append(mention)
        return chains

    def to_dict(self) -> dict[str, Any]:
        """Return `{"sentences": [...]}`, with each sentence as JSON Lines has it."""
        return {"sentences": [sentence.to_dict() for sentence in self.sentences]}

    def _repr_html_(self) -> str:
        html = hooks.to_html(self.sentences[:_MAX_SENTENCES_SHOWN])
        hidden = len(self.sentences) - _MAX_SENTENCES_SHOWN
        if hidden > 0:
            html += f"<p>… and {hidden:,} more sentences</p>"
        return html

    def __repr__(self) -> str:
        opening = self.text if len(self.text) <= 40 else self.text[:39] + "…"
        return f"<Document {opening!r}, sentences: {len(self.sentences)}>"


def _token(sentence: Sentence, i: int) -> Token:
    start, end = sentence.offsets[i]
    head = sentence.heads[i]
    return Token(
        i,
        sentence.words[i],
        sentence.start_char + start,
        sentence.start_char + end,
        sentence.lemmas[i],
        sentence.upos[i],
        sentence.xpos[i],
        sentence.feats[i],
        None if head == ROOT else head,
        sentence.deprels[i],
        sentence.confidences[i] if sentence.confidences else None,
    )


def locate_words(words: Sequence[str], text: str) -> list[tuple[int, int]]:
    """The offsets of `words`, in order, within `text`."""
    offsets = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            raise ValueError(f"the word {word!r} is not in the text {text!r}")
        end = start + len(word)
        offsets.append((start, end))
    return offsets
