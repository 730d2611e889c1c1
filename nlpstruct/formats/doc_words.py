"""Between sentences and a spaCy `Doc`, for both the component and the `.spacy` format.

A sentence has no white-space tokens. They are taken out on the way in, and attached on the way back.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc
from spacy.tokens import Span as DocSpan

from nlpstruct.document import ROOT, Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats import doc_spans
from nlpstruct.formats.doc_spans import CHUNKS, FRAMES, Placed
from nlpstruct.formats.heads import read_heads

_COLUMNS = {"TAG": "xpos", "POS": "upos", "LEMMA": "lemmas", "MORPH": "feats"}
_UNIVERSAL_TAGS = {name: int(number) for name, number in IDS.items()}
_OF_SPACE = {"TAG": "_SP", "POS": "SPACE", "MORPH": ""}

Keys = dict[tuple[int, str], dict[str | None, int]]
"""The keys of the values already added to a vocabulary, by attribute. The Docs of a batch share them."""


class Words:
    """A Doc's tokens, read once.

    Attributes:
        breaks: for each token, 1 if a sentence starts there, -1 if none does, and 0 if that is open.
        has_tree: whether any token had a dependency label.
    """

    def __init__(self, doc: Doc, keys: Keys | None = None) -> None:
        self.doc = doc
        self._keys = {} if keys is None else keys
        rows = doc.to_array(["ORTH", "IDX", "SPACY", "SENT_START", "DEP"]).reshape(-1, 5)
        self.has_tree = bool(rows[:, 4].any())
        orths, self.starts, spaces = rows[:, :3].T.tolist()
        self.breaks: list[int] = rows[:, 3].astype(np.int64).tolist()
        strings = doc.vocab.strings
        self.forms: list[str] = [strings[orth] for orth in orths]
        self.text = "".join([f + " " if space else f for f, space in zip(self.forms, spaces, strict=True)])

    def bounds(self) -> list[int]:
        """The tokens at which sentences are known to start, and at the end the number of tokens."""
        return [i for i, mark in enumerate(self.breaks) if mark == 1 or i == 0] + [len(self.forms)]

    def bare(self, bounds: Sequence[int]) -> list[Placed]:
        """A sentence without annotation for each stretch between `bounds` that has a word."""
        forms, starts, placed = self.forms, self.starts, []
        for start, end in pairwise(bounds):
            if places := [i for i in range(start, end) if not forms[i].isspace()]:
                base = starts[places[0]]
                offsets = [(starts[i] - base, starts[i] - base + len(forms[i])) for i in places]
                text = self.text[base : base + offsets[-1][1]]
                sentence = Sentence([forms[i] for i in places], text, offsets, start_char=base)
                placed.append(Placed(sentence, places))
        return placed

    def set_breaks(self, bounds: Sequence[int]) -> None:
        marks = np.full(len(self.forms), -1, np.int64)
        marks[list(bounds[:-1])] = 1
        self.doc.from_array(["SENT_START"], marks.view(np.uint64))

    def set_tags(self, placed: Sequence[Placed], overwrite: bool) -> None:
        """Write tags, lemmas and features: where a token has none, or everywhere."""
        vocab, size = self.doc.vocab, len(self.forms)
        places = [place for _, some in placed for place in some]
        spaces = sorted(set(range(size)).difference(places)) if len(places) < size else []
        columns = []
        for attribute, column in _COLUMNS.items():
            values = [value for sentence, _ in placed for value in getattr(sentence, column)]
            if spaces:
                is_known = values.count(None) < len(values)
                values += [_OF_SPACE.get(attribute, self.forms[i]) if is_known else None for i in spaces]
            if attribute == "POS":
                columns.append([_UNIVERSAL_TAGS.get(value, 0) for value in values])
            else:
                add = vocab.morphology.add if attribute == "MORPH" else vocab.strings.add
                known = self._keys.setdefault((id(vocab), attribute), {None: 0})
                known.update({value: add(value) for value in set(values).difference(known)})
                columns.append([known[value] for value in values])
        rows = np.empty((size, len(columns)), np.uint64)
        rows[places + spaces] = np.array(columns, np.uint64).T
        old = self.doc.to_array(list(_COLUMNS))
        if old.any():
            first, second = (rows, old) if overwrite else (old, rows)
            rows = np.where(first != 0, first, second)
        self.doc.from_array(list(_COLUMNS), rows)

    def set_trees(self, placed: Sequence[Placed], bounds: Sequence[int]) -> None:
        """Write heads and labels. White space hangs from the word before it, or else the one after."""
        heads = list(range(len(self.forms)))
        labels: list[str | None] = [None] * len(heads)
        for start, end in pairwise(bounds):
            anchor = next((i for i in range(start, end) if not self.forms[i].isspace()), start)
            for i in range(start, end):
                if self.forms[i].isspace():
                    heads[i], labels[i] = anchor, "ROOT" if i == anchor else "dep"
                else:
                    anchor = i
        for sentence, places in placed:
            for place, head, label in zip(places, sentence.heads, sentence.deprels, strict=True):
                labels[place] = "ROOT" if head == ROOT else label
                if head is not None and head != ROOT:
                    heads[place] = places[head]
                elif head is None:
                    labels[place] = None  # with a label, spaCy would take the word for a root
        keys = {label: self.doc.vocab.strings.add(label or "") for label in set(labels)}
        rows = np.empty((len(heads), 2), np.uint64)
        rows[:, 0] = (np.array(heads, np.int64) - np.arange(len(heads))).view(np.uint64)
        rows[:, 1] = np.array([keys[label] for label in labels], np.uint64)
        self.doc.from_array(["HEAD", "DEP"], rows)


def sentences_of(doc: Doc, bounds: Sequence[int] | None = None) -> list[Sentence]:
    """A Doc's sentences with every layer. Raises ValueError for what sentences cannot hold."""
    words = Words(doc)
    placed = words.bare(bounds or words.bounds())
    frames = doc_spans.frames(doc)
    # `Token.head` hides a head that has no label, so the offsets are read as they are stored.
    offsets = doc.to_array("HEAD").astype(np.int64).tolist()
    for sentence, places in placed:
        _read_columns(doc, sentence, places, offsets)
        sentence.chunks = [] if CHUNKS in doc.spans else None
        sentence.frames = None if frames is None else []
        sentence.partial_roles = frames is not None and bool(doc.spans[FRAMES].attrs.get("partial"))
    ends = [places[-1] for _, places in placed]

    def within(span: DocSpan, home: int) -> Span:
        """The span without white space at its edges, in the sentence of the token `home`."""
        number = bisect_left(ends, home)
        inner = [token.i for token in span if not token.is_space]
        if not inner or {bisect_left(ends, inner[0]), bisect_left(ends, inner[-1])} != {number}:
            raise ValueError(f"the span {span.text!r} ({span.label_}) is not within its sentence")
        sentence, places = placed[number]
        return Span(sentence, bisect_left(places, inner[0]), bisect_right(places, inner[-1]), span.label_)

    for span in sorted(doc.spans.get(CHUNKS, ()), key=lambda span: span.start):
        chunk = within(span, next((token.i for token in span if not token.is_space), span.start))
        if (chunks := chunk.sentence.chunks) and chunks[-1].end > chunk.start:
            raise ValueError(f"the chunks {chunks[-1].text!r} and {chunk.text!r} overlap")
        assert chunks is not None
        chunks.append(chunk)
    for frame in frames or ():
        home = frame.predicate.i
        predicate = within(doc[home : home + 1], home)
        tokens = tuple(within(doc[t.i : t.i + 1], home).start for t in frame.predicate_tokens)
        arguments = sorted((within(span, home) for span in frame.arguments), key=lambda span: span.start)
        functions = doc.spans[FRAMES].attrs.get("functions", {}).get(frame.roleset, {})
        sentence = predicate.sentence
        assert sentence.frames is not None
        sentence.frames.append(Frame(sentence, predicate.start, tokens, frame.roleset, arguments, functions))
    return [sentence for sentence, _ in placed]


def _features(morph: str) -> str:
    """In CoNLL-U's order, which unlike spaCy's ignores case."""
    return "|".join(sorted(morph.split("|"), key=str.lower))


def _read_columns(doc: Doc, sentence: Sentence, places: Sequence[int], offsets: list[int]) -> None:
    tokens = [doc[place] for place in places]
    sentence.xpos = [token.tag_ or None for token in tokens]
    sentence.upos = [token.pos_ or None for token in tokens]
    sentence.lemmas = [token.lemma_ or None for token in tokens]
    sentence.feats = [_features(str(token.morph)) if token.has_morph() else None for token in tokens]
    numbers = {place: str(number) for number, place in enumerate(places, 1)}
    column = []
    for token in tokens:
        offset = offsets[token.i]
        head = doc[token.i + offset]
        for _ in range(len(doc)):
            if not head.is_space or head.head == head:
                break
            head = head.head
        if offset == 0 or head.is_space:
            column.append("0" if token.dep else "_")
        elif head.i in numbers:
            column.append(numbers[head.i])
        else:
            raise ValueError(f"the head of {token.text!r} is in another sentence")
    try:
        sentence.heads = read_heads(column, [0] * len(column), "")
    except InputError as error:
        raise ValueError(error.cause) from None
    sentence.deprels = ["root" if token.dep_ == "ROOT" else token.dep_ or None for token in tokens]
