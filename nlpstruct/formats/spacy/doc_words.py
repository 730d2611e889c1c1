"""Convert between sentences and a spaCy `Doc`, for both the component and the `.spacy` format.

A sentence has no white-space tokens. They are removed when reading a Doc, and attached when writing it.
"""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc

from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.spacy import doc_confidence, doc_layers, doc_mentions
from nlpstruct.formats.spacy.doc_spans import ENTITIES, AlignedSentence

_COLUMNS = {"TAG": "xpos", "POS": "upos", "LEMMA": "lemmas", "MORPH": "feats"}
_UNIVERSAL_TAGS = {name: int(number) for name, number in IDS.items()}
_WHITE_SPACE_VALUES = {"TAG": "_SP", "POS": "SPACE", "MORPH": ""}

Keys = dict[tuple[int, str], dict[str | None, int]]
"""A cache of the keys of values already in a vocabulary, by attribute. The Docs of a batch share one."""


class DocTokens:
    """A Doc's tokens, read once.

    Attributes:
        breaks: for each token, 1 if a sentence starts there, -1 if none does, and 0 if that is unknown.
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
        forms = {orth: strings[orth] for orth in set(orths)}
        self.forms: list[str] = list(map(forms.__getitem__, orths))
        self.text = "".join([f + " " if space else f for f, space in zip(self.forms, spaces, strict=True)])
        self._has_spaces = any(map(str.isspace, forms.values()))

    def bounds(self) -> list[int]:
        """Return the indices of the known sentence starts, followed by the number of tokens."""
        return [i for i, mark in enumerate(self.breaks) if mark == 1 or i == 0] + [len(self.forms)]

    def unannotated_sentences(self, bounds: Sequence[int]) -> list[AlignedSentence]:
        """Return an unannotated sentence for each stretch between `bounds` that has a word."""
        forms, starts, placed = self.forms, self.starts, []
        for start, end in pairwise(bounds):
            places: Sequence[int] = range(start, end)
            if self._has_spaces:
                places = [i for i in places if not forms[i].isspace()]
            if places:
                words = [forms[i] for i in places] if self._has_spaces else forms[start:end]
                text = self.text[starts[places[0]] : starts[places[-1]] + len(words[-1])]
                sentence = Sentence(words, text, start_char=starts[places[0]])
                placed.append(AlignedSentence(sentence, places))
        return placed

    def set_breaks(self, bounds: Sequence[int]) -> None:
        marks = np.full(len(self.forms), -1, np.int64)
        marks[list(bounds[:-1])] = 1
        self.doc.from_array(["SENT_START"], marks.view(np.uint64))

    def set_tags(self, placed: Sequence[AlignedSentence], overwrite: bool) -> None:
        """Write tags, lemmas and features. Existing values are kept unless `overwrite` is true."""
        vocab, size = self.doc.vocab, len(self.forms)
        places = [index for _, indices in placed for index in indices]
        spaces = sorted(set(range(size)).difference(places)) if len(places) < size else []
        columns = []
        for attribute, column in _COLUMNS.items():
            values = list(chain.from_iterable([getattr(sentence, column) for sentence, _ in placed]))
            if spaces:
                is_known = values.count(None) < len(values)
                values += [
                    _WHITE_SPACE_VALUES.get(attribute, self.forms[i]) if is_known else None for i in spaces
                ]
            if attribute == "POS":
                columns.append([_UNIVERSAL_TAGS.get(value, 0) for value in values])
            else:
                add = vocab.morphology.add if attribute == "MORPH" else vocab.strings.add
                known = self._keys.setdefault((id(vocab), attribute), {None: 0})
                known.update({value: add(value) for value in set(values).difference(known)})
                columns.append(list(map(known.__getitem__, values)))
        rows = np.empty((size, len(columns)), np.uint64)
        rows[places + spaces] = np.array(columns, np.uint64).T
        old = self.doc.to_array(list(_COLUMNS))
        if old.any():
            first, second = (rows, old) if overwrite else (old, rows)
            rows = np.where(first != 0, first, second)
        self.doc.from_array(list(_COLUMNS), rows)

    def set_trees(self, placed: Sequence[AlignedSentence], bounds: Sequence[int]) -> None:
        """Write heads and labels. White space is attached to the word before it, or else the one after."""
        heads = list(range(len(self.forms)))
        labels: list[str | None] = [None] * len(heads)
        if self._has_spaces:
            for start, end in pairwise(bounds):
                anchor = next((i for i in range(start, end) if not self.forms[i].isspace()), start)
                for i in range(start, end):
                    if self.forms[i].isspace():
                        heads[i], labels[i] = anchor, "ROOT" if i == anchor else "dep"
                    else:
                        anchor = i
        for sentence, places in placed:
            for index, head, label in zip(places, sentence.heads, sentence.deprels, strict=True):
                labels[index] = "ROOT" if head == ROOT else label
                if head is not None and head != ROOT:
                    heads[index] = places[head]
                elif head is None:
                    labels[index] = None  # with a label, spaCy would take the word for a root
        keys = self._keys.setdefault((id(self.doc.vocab), "DEP"), {None: 0})
        keys.update({label: self.doc.vocab.strings.add(label) for label in set(labels).difference(keys)})
        rows = np.empty((len(heads), 2), np.uint64)
        rows[:, 0] = (np.array(heads, np.int64) - np.arange(len(heads))).view(np.uint64)
        rows[:, 1] = np.array([keys[label] for label in labels], np.uint64)
        self.doc.from_array(["HEAD", "DEP"], rows)

    def set_confidences(self, placed: Sequence[AlignedSentence]) -> None:
        """Store the confidences of the Doc's arcs, replacing any earlier ones. Call it after `set_trees`."""
        pairs = (zip(places, s.confidences, strict=True) for s, places in placed if s.confidences)
        doc_confidence.set_arcs(self.doc, chain.from_iterable(pairs))


def sentences_of(doc: Doc, bounds: Sequence[int] | None = None) -> list[Sentence]:
    """Return a Doc's annotated sentences. Raise `ValueError` for annotation that they cannot hold."""
    placed = placed_sentences(doc, bounds)
    if (names := doc_layers.get_spans(doc, ENTITIES)) is not None:
        doc_layers.read_layer(placed, ENTITIES, names)
    return [sentence for sentence, _ in placed]


def placed_sentences(doc: Doc, bounds: Sequence[int] | None = None) -> list[AlignedSentence]:
    """Return the sentences of `sentences_of`, each with the indices of its tokens."""
    words = DocTokens(doc)
    placed = words.unannotated_sentences(bounds or words.bounds())
    for read in (
        read_tags,
        read_trees,
        doc_layers.read_chunks,
        doc_layers.read_frames,
        doc_mentions.read_mentions,
    ):
        read(doc, placed)
    return placed


def _features(morph: str) -> str:
    """Sort features in CoNLL-U's order, which unlike spaCy's ignores case."""
    return "|".join(sorted(morph.split("|"), key=str.lower))


def read_tags(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    for sentence, places in placed:
        tokens = [doc[index] for index in places]
        sentence.xpos = [token.tag_ or None for token in tokens]
        sentence.upos = [token.pos_ or None for token in tokens]
        sentence.lemmas = [token.lemma_ or None for token in tokens]
        sentence.feats = [_features(str(token.morph)) if token.has_morph() else None for token in tokens]


def read_trees(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    """Set the sentences' trees. Raise `ValueError` for a cycle, or a head in another sentence."""
    # `Token.head` hides a head that has no label, so the offsets are read as they are stored.
    offsets = doc.to_array("HEAD").astype(np.int64).tolist()
    for sentence, places in placed:
        _read_tree(doc, sentence, places, offsets)
        if doc_confidence.ARCS in doc.spans:
            confidences = [p for index in places if (p := doc_confidence.of_token(doc[index])) is not None]
            sentence.confidences = confidences if len(confidences) == len(places) else None


def _read_tree(doc: Doc, sentence: Sentence, places: Sequence[int], offsets: list[int]) -> None:
    tokens = [doc[index] for index in places]
    # An unattached token is its own head, so one not labelled ROOT is the root only if it is the only one.
    has_one_headless = sum(offsets[index] == 0 for index in places) == 1
    numbers = {index: str(number) for number, index in enumerate(places, 1)}
    column = []
    for token in tokens:
        offset = offsets[token.i]
        head = doc[token.i + offset]
        for _ in range(len(doc)):
            if not head.is_space or head.head == head:
                break
            head = head.head
        if offset == 0:
            column.append("0" if token.dep_.lower() == "root" or (token.dep and has_one_headless) else "_")
        elif head.is_space:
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
