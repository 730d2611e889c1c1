"""The texts that the speed benchmarks read. Words are always counted as the corpora count them."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from string import ascii_lowercase

from common import corpora, ewt

from nlpstruct import Sentence, formats

_LETTERS = re.compile(r"[A-Za-z]{4,}")
_CLOSED_UP = re.compile(r" (?=[.,;:?!%)}]|'|n't)|(?<=[$#({]) |(?<=``) ")
_PENN_SIGNS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}"}
_NEWS_PARAGRAPH = 3


def sentences(path: Path, most: int | None = None) -> list[Sentence]:
    return list(islice(formats.read(path), most))


def _counted_paragraphs(split: str, most: int | None = None) -> list[tuple[str, int]]:
    found: list[tuple[str, int]] = []
    for sentence in islice(formats.read(ewt(split)), most):
        if sentence.new_paragraph or sentence.new_document:
            found.append((sentence.text, len(sentence)))
        else:
            found[-1] = (f"{found[-1][0]} {sentence.text}", found[-1][1] + len(sentence))
    return found


def paragraphs(*splits: str, most: int | None = None) -> tuple[list[str], int]:
    """The raw paragraphs of EWT, from at most so many sentences of each split, and their number of words."""
    found = [paragraph for split in splits for paragraph in _counted_paragraphs(split, most)]
    return [text for text, _ in found], sum(words for _, words in found)


def _news() -> Iterator[tuple[str, int]]:
    """CoNLL-2000 has only tokens, so its punctuation is closed up again."""
    for split in ("train", "test"):
        stream = formats.read(corpora() / "conll2000" / f"{split}.txt")
        while group := list(islice(stream, _NEWS_PARAGRAPH)):
            words = [_PENN_SIGNS.get(word, word) for sentence in group for word in sentence.words]
            yield _CLOSED_UP.sub("", " ".join(words)).replace("``", '"').replace("''", '"'), len(words)


def _long_text() -> Iterator[tuple[str, int]]:
    real = [*(p for split in ("test", "dev", "train") for p in _counted_paragraphs(split)), *_news()]
    yield from real
    counts = Counter(word for text, _ in real for word in _LETTERS.findall(text))
    for copy in count():
        chance = random.Random(copy)
        respelled = {
            word: word[0] + chance.choice(ascii_lowercase.replace(word[1], "")) + word[2:]
            for word, times in counts.items()
            if times == 1
        }
        for text, words in real:
            yield _LETTERS.sub(lambda match, new=respelled: new.get(match[0], match[0]), text), words


def write_long_text(path: Path, size: int) -> int:
    """Write paragraphs until they hold `size` words, and return the exact number.

    All of EWT and CoNLL-2000 make half a million words, EWT's train split included. Further copies follow,
    in each of which every word that occurs only once gets another second letter. So the vocabulary keeps
    growing, much as in real text, and a cache of word types gains little from the repetition.
    """
    total = 0
    with path.open("w", encoding="utf-8") as stream:
        for text, words in _long_text():
            if total >= size:
                break
            stream.write(f"{text}\n\n")
            total += words
    return total
