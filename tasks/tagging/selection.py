"""Choosing between spaCy's rules and the learned tokeniser, on held-out sentences."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.options import TaskOptions
from nlpstruct.spelling import normalise
from nlpstruct.task import Fit

from .learned import LearnedTokeniser, build_state
from .surface import has_text
from .tokeniser import has_language, tokeniser

logger = logging.getLogger(__name__)

_TREEBANK_NAME = re.compile(r"([a-z]{2,3})_[a-z0-9]+-u[dp]-")
_HELD_OUT = 10
"""Without dev data, the last of this many parts of the training data is held out."""
_TRIAL_SENTENCES = 3000
_ERROR_SHARE, _ERROR_COUNT = 0.5, 10
"""The learned tokeniser must make at most this share of the rules' errors, and this many fewer.

The rules cope better with text that is unlike the treebank, which held-out sentences do not show.
"""


def choose(
    train: Sequence[Sentence], dev: Sequence[Sentence], options: TaskOptions, fit: Fit
) -> dict[str, Any]:
    """Return the options `language` and `tokeniser`, each as the user gave it or else as the data suggest."""
    language = options.get("language") or _language_of_files(train)
    kind = options.get("tokeniser")
    can_learn = has_text(train)
    if kind is None and can_learn and _learning_wins(train, dev, language or "en", fit):
        kind = "learned"
    if kind == "learned":
        return {"tokeniser": "learned", "language": language or "xx"}
    if language is None:
        logger.info(
            "tagging: raw text will be split by the rules for English; `lang=` names another language"
        )
        return {"tokeniser": "rules", "language": "en"}
    if not has_language(language):
        language = "xx"
    if kind is None and not can_learn:
        logger.info(
            "tagging: the corpus has no text to learn a tokeniser from; using the rules for %r", language
        )
    return {"tokeniser": "rules", "language": language}


def _language_of_files(sentences: Sequence[Sentence]) -> str | None:
    """Return the language that Universal Dependencies puts in its file names, as in fr_gsd-ud-train."""
    names = {PurePath(sentence.source or "").name for sentence in sentences}
    languages = {match[1] if (match := _TREEBANK_NAME.match(name)) else None for name in names}
    return languages.pop() if len(languages) == 1 else None


def _learning_wins(train: Sequence[Sentence], dev: Sequence[Sentence], language: str, fit: Fit) -> bool:
    if not (has_language(language) and tokeniser(language).is_self_contained):
        logger.info("tagging: spaCy has no rules for %r, so the tokeniser is learned", language)
        return True
    if not has_text(dev):
        cut = len(train) - len(train) // _HELD_OUT
        train, dev = train[:cut], train[cut:]
    dev = dev[:: len(dev) // _TRIAL_SENTENCES + 1]
    rule_errors, rule_f1 = _score(dev, _split_by_rules(dev, tokeniser(language)))
    if rule_errors < _ERROR_COUNT:
        return False
    train = train[:: len(train) // _TRIAL_SENTENCES + 1]
    learned = LearnedTokeniser(build_state(train), {})
    for predictor in learned.predictors:
        fit(predictor, train)
    tokenised = learned.tokenise([sentence.text for sentence in dev])
    errors, f1 = _score(dev, learned.expand([passage.sentence(0, len(passage)) for passage in tokenised]))
    wins = errors <= min(_ERROR_SHARE * rule_errors, rule_errors - _ERROR_COUNT)
    message = (
        "tagging: words F1 on held-out data is %.2f with the rules for %r, and %.2f if learned; using %s"
    )
    logger.info(message, rule_f1, language, f1, "the learned tokeniser" if wins else "the rules")
    return wins


def _split_by_rules(sentences: Sequence[Sentence], rules: Callable[[str], list[str]]) -> list[Sentence]:
    return [Sentence(rules(sentence.text), sentence.text) for sentence in sentences]


def _score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> tuple[int, float]:
    """Return the number of words that only one side has, and the F1 of the words."""
    expected, predicted = Counter(_words(gold)), Counter(_words(system))
    correct, total = (expected & predicted).total(), expected.total() + predicted.total()
    return total - 2 * correct, 200 * correct / max(total, 1)


def _words(sentences: Sequence[Sentence]) -> Iterable[tuple[int, int, str]]:
    for number, sentence in enumerate(sentences):
        for word, (start, _) in zip(sentence.words, sentence.offsets, strict=True):
            yield number, start, normalise(word).lower()
