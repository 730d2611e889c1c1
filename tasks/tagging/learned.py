"""The learned tokeniser as a whole: it finds the tokens, and then expands the multiword ones."""

from collections.abc import Mapping, Sequence
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.predictor import Predictor

from . import multiword_rules, tokens
from .multiwords import MultiwordPredictor, Multiwords
from .passage import Passage


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    return {"tokens": tokens.build_state(sentences), "multiwords": multiword_rules.build_state(sentences)}


def merge_states(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Add the words of further training data. The units stay as they are, since the weights rely on them."""
    lexicon = new["tokens"]["lexicon"] | old["tokens"]["lexicon"]
    multiwords = old["multiwords"] or new["multiwords"]
    if old["multiwords"] and new["multiwords"]:
        multiwords = multiword_rules.merge_states(old["multiwords"], new["multiwords"])
    return {"tokens": old["tokens"] | {"lexicon": lexicon}, "multiwords": multiwords}


class LearnedTokeniser:
    """`usual` has the tags of the frequent words."""

    def __init__(self, state: Mapping[str, Any], usual: Mapping[str, str]) -> None:
        self._tokens = tokens.TokenPredictor(tokens.Tokens(state["tokens"]))
        self.predictors: list[Predictor[Any]] = [self._tokens]
        self._multiwords = None
        if state["multiwords"]:
            self._multiwords = MultiwordPredictor(Multiwords(state["multiwords"], usual))
            self.predictors.append(self._multiwords)

    def tokenise(self, texts: Sequence[str]) -> list[Passage]:
        return self._tokens.tokenise(texts)

    def expand(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return self._multiwords.expand(sentences) if self._multiwords else list(sentences)
