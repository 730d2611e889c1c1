"""The texts that the speed benchmarks read. Words are always counted as the corpora count them."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from string import ascii_lowercase

from common import ewt

from nlpstruct import Sentence, formats
from nlpstruct.corpora.catalogue import corpora_folder

_LETTERS = re.compile(r"[A-Za-z]{4,}")
_SPACE_TO_REMOVE = re.compile(r" (?=[.,;:?!%)}]|'|n't)|(?<=[$#({]) |(?<=``) ")
_PENN_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}"}
_NEWS_PARAGRAPH = 3


def sentences(path: Path, limit: int | None = None) -> list[Sentence]:
    return list(islice(formats.read(path), limit))


def _counted_paragraphs(split: str, limit: int | None = None) -> list[tuple[str, int]]:
    counted: list[tuple[str, int]] = []
    for sentence in islice(formats.read(ewt(split)), limit):
        if sentence.new_paragraph or sentence.new_document:
            counted.append((sentence.text, len(sentence)))
        else:
            counted[-1] = (f"{counted[-1][0]} {sentence.text}", counted[-1][1] + len(sentence))
    return counted


def paragraphs(*splits: str, limit: int | None = None) -> tuple[list[str], int]:
    """Return EWT's raw paragraphs and their word count, from the first `limit` sentences of each split."""
    counted = [paragraph for split in splits for paragraph in _counted_paragraphs(split, limit)]
    return [text for text, _ in counted], sum(words for _, words in counted)


def _news() -> Iterator[tuple[str, int]]:
    """Yield paragraphs of CoNLL-2000 with their word counts. The corpus has to be detokenised."""
    for split in ("train", "test"):
        stream = formats.read(corpora_folder() / "conll2000" / f"{split}.txt")
        while group := list(islice(stream, _NEWS_PARAGRAPH)):
            words = [_PENN_BRACKETS.get(word, word) for sentence in group for word in sentence.words]
            yield _SPACE_TO_REMOVE.sub("", " ".join(words)).replace("``", '"').replace("''", '"'), len(words)


def _long_text() -> Iterator[tuple[str, int]]:
    real = [*(p for split in ("test", "dev", "train") for p in _counted_paragraphs(split)), *_news()]
    yield from real
    counts = Counter(word for text, _ in real for word in _LETTERS.findall(text))
    for copy in count():
        rng = random.Random(copy)
        respelled = {
            word: word[0] + rng.choice(ascii_lowercase.replace(word[1], "")) + word[2:]
            for word, times in counts.items()
            if times == 1
        }
        for text, words in real:
            yield _respell(text, respelled), words


def _respell(text: str, spellings: dict[str, str]) -> str:
    return _LETTERS.sub(lambda match: spellings.get(match[0], match[0]), text)


def write_long_text(path: Path, size: int) -> int:
    """Write paragraphs until they hold `size` words, and return the exact number.

    All of EWT and CoNLL-2000 make half a million words, EWT's train split included. Copies follow, and in
    each copy every word that occurs only once gets a different second letter. The vocabulary therefore keeps
    growing as in real text, and a cache of word types gains little from the repetition.
    """
    total = 0
    with path.open("w", encoding="utf-8") as stream:
        for text, words in _long_text():
            if total >= size:
                break
            stream.write(f"{text}\n\n")
            total += words
    return total
