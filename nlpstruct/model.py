"""The model file: a safetensors file that holds numbers and JSON, and no code. See docs/models.md."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from .curves import Curve
from .errors import ModelError
from .files import replacing
from .learning import Settings
from .scoring import Block, LinearScorer
from .task import Task, task_class

FORMAT_VERSION = 1
DEFAULT_MODEL = "en-fast"
_BUNDLED = Path(__file__).parent / "pretrained"
_KEY = "nlpstruct"

Tensors = dict[str, NDArray[Any]]


class Model:
    """Trained tasks, in the order in which they run. Each is unpacked when it is first used.

    Attributes:
        name: where it came from, for messages.
        format: the version of the file that it was read from.
        card: the model card of a bundled model.
        conditions: for each task, how it was trained.
    """

    def __init__(self, name: str = "the new model") -> None:
        self.name = name
        self.format = FORMAT_VERSION
        self.card: Path | None = None
        self.conditions: dict[str, dict[str, Any]] = {}
        self._tensors: Tensors = {}
        self._tasks: dict[str, Task[Any]] = {}

    @property
    def tasks(self) -> list[str]:
        return list(self.conditions)

    def require(self, names: Iterable[str]) -> None:
        if missing := [name for name in names if name not in self.conditions]:
            raise ModelError(f"{self.name}: this model has no {missing[0]}; it has {', '.join(self.tasks)}")

    def task(self, name: str) -> Task[Any]:
        if name not in self._tasks:
            self.require([name])
            described = self.description(name)
            task = task_class(name)(described["state"])
            for step in task.steps:
                blocks = {array: Block(**block) for array, block in described["steps"][step.name].items()}
                step.scorer = LinearScorer(
                    blocks, self._codes(name, step.name), described["scales"][step.name]
                )
                step.hidden = blocks["gates"].labels if "gates" in blocks else 1
                if fitted := self.conditions[name].get("calibration", {}).get(step.name):
                    step.sharpness, step.curve = fitted["sharpness"], Curve(*fitted["curve"])
                else:
                    step.sharpness = _rough_sharpness(self.conditions[name], step.scorer)
            self._tasks[name] = task
        return self._tasks[name]

    def description(self, name: str) -> dict[str, Any]:
        """A task's `state`, and under `steps` the templates and labels of each of its arrays."""
        described: dict[str, Any] = json.loads(
            zlib.decompress(self._tensors[f"{name}/description"].tobytes())
        )
        return described

    def weight_count(self, name: str) -> int:
        """How many of a task's weights are not zero."""
        return sum(int(np.count_nonzero(self._codes(name, step))) for step in self.description(name)["steps"])

    def _codes(self, name: str, step: str) -> NDArray[np.int8]:
        return np.frombuffer(zlib.decompress(self._tensors[f"{name}/{step}/weights"].data), np.int8)

    def add(self, task: Task[Any], scorers: Mapping[str, LinearScorer], conditions: dict[str, Any]) -> None:
        """Pack a trained task. It then predicts just as it will after saving and loading."""
        described: dict[str, Any] = {"state": task.state, "steps": {}, "scales": {}}
        for step, scorer in scorers.items():
            packed = scorer.quantised()
            described["steps"][step] = {array: block.description() for array, block in packed.blocks.items()}
            described["scales"][step] = packed.scales
            self._tensors[f"{task.name}/{step}/weights"] = _compressed(packed.weights.tobytes(), zlib.Z_RLE)
        text = json.dumps(described, separators=(",", ":"))
        self._tensors[f"{task.name}/description"] = _compressed(text.encode(), zlib.Z_DEFAULT_STRATEGY)
        self.conditions[task.name] = conditions

    def copy_from(self, base: "Model", name: str) -> None:
        self._tasks[name] = base.task(name)
        self._tensors |= {key: tensor for key, tensor in base._tensors.items() if key.startswith(f"{name}/")}
        self.conditions[name] = {"copied_from": Path(base.name).name} | base.conditions[name]

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT_VERSION, "tasks": self.conditions, "checksum": _checksum(self._tensors)}
        return safetensors.numpy.save(self._tensors, {_KEY: json.dumps(header)})

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as temporary:
            temporary.write_bytes(self.to_bytes())

    @classmethod
    def open(cls, name: str | Path = DEFAULT_MODEL) -> "Model":
        """Open a bundled model by its name, or a file."""
        bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.model"))}
        path = bundled.get(name, Path(name)) if isinstance(name, str) else name
        if not path.is_file():
            cause = "this is a folder, not a model file" if path.is_dir() else "no such model file"
            raise ModelError(f"{name}: {cause}; the bundled models are {', '.join(bundled)}")
        model = cls(str(name))
        model.card = path.with_suffix(".md") if name in bundled else None
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()[_KEY])
                model.format = version = header["format"]
                if version > FORMAT_VERSION:
                    cause = f"its format is {version}, and this nlpstruct reads up to {FORMAT_VERSION}"
                    raise ModelError(f"{name}: {cause}; upgrade nlpstruct")
                model._tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
                model.conditions, checksum = dict(header["tasks"]), header["checksum"]
        except OSError as error:
            raise ModelError(f"{name}: cannot read the model ({error.strerror or error})") from None
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise ModelError(f"{name}: not an nlpstruct model, or one that is cut short") from None
        if checksum != _checksum(model._tensors):
            raise ModelError(f"{name}: the model file is damaged (its checksum is wrong)")
        return model


def _rough_sharpness(conditions: Mapping[str, Any], scorer: LinearScorer) -> float:
    """Without calibration: what brings the trainer's scores to about the scale of a CRF's."""
    return Settings("crf").scale(scorer.unit) / Settings.recorded(conditions).scale(scorer.unit)


def _compressed(data: bytes, strategy: int) -> NDArray[np.uint8]:
    compressor = zlib.compressobj(strategy=strategy)
    return np.frombuffer(compressor.compress(data) + compressor.flush(), np.uint8)


def _checksum(tensors: Tensors) -> int:
    checksum = 0
    for key in sorted(tensors):
        checksum = zlib.crc32(tensors[key].data, zlib.crc32(key.encode(), checksum))
    return checksum
