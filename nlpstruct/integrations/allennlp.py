"""A stand-in for the `Predictor` of AllenNLP's semantic role labeller."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError
from nlpstruct.formats.allennlp import describe, to_prediction
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.pretrained import DEFAULT_MODEL

Prediction = dict[str, Any]


class Predictor:
    """Each input is analysed as one sentence, as in AllenNLP."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    @classmethod
    def from_path(
        cls,
        archive_path: str | Path = DEFAULT_MODEL,
        predictor_name: str | None = None,
        cuda_device: int = -1,
        dataset_reader_to_load: str = "validation",
        frozen: bool = True,
        import_plugins: bool = True,
        overrides: str | Mapping[str, Any] = "",
    ) -> "Predictor":
        """Open a bundled model or a model file. The other arguments are AllenNLP's, and are ignored."""
        if str(archive_path).endswith(".tar.gz"):
            advice = f"name an nlpstruct model instead, such as {DEFAULT_MODEL!r}"
            raise ModelError(f"{archive_path}: AllenNLP's archives cannot be opened; {advice}")
        return cls(load(archive_path, "srl"))

    def predict(self, sentence: str) -> Prediction:
        return self.predict_json({"sentence": sentence})

    def predict_tokenized(self, tokenized_sentence: Sequence[str]) -> Prediction:
        if isinstance(tokenized_sentence, str):
            raise TypeError("predict_tokenized takes a list of words; predict takes a string")
        words = list(map(str, tokenized_sentence))
        places = [i for i, word in enumerate(words) if word.strip()]  # spaCy makes tokens of white space.
        sentence = Sentence([words[i] for i in places])
        verbs = []
        for entry in to_prediction(next(self._pipeline.annotate(sentence)) if places else sentence)["verbs"]:
            tags = ["O"] * len(words)
            for i, (place, tag) in enumerate(zip(places, entry["tags"], strict=True)):
                first = places[i - 1] + 1 if tag.startswith("I-") else place
                tags[first : place + 1] = [tag] * (place + 1 - first)
            verbs.append(entry | {"description": describe(words, tags), "tags": tags})
        return {"verbs": verbs, "words": words}

    make_srl_string = staticmethod(describe)

    def load_line(self, line: str) -> dict[str, Any]:
        return dict(json.loads(line))

    def dump_line(self, outputs: Prediction) -> str:
        return json.dumps(outputs) + "\n"

    def predict_json(self, inputs: Mapping[str, str]) -> Prediction:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: Iterable[Mapping[str, str]]) -> list[Prediction]:
        lines = self._pipeline.tokenise([item["sentence"] for item in inputs])
        tagged = self._pipeline.annotate(Sentence(words) for words in lines if words)
        return [to_prediction(next(tagged) if words else Sentence([])) for words in lines]
