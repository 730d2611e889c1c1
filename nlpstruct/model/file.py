"""The model file: a safetensors file that holds numbers and JSON, and no code. See docs/architecture.md."""

import copy
import json
import threading
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from nlpstruct import overwriting, tensor_files
from nlpstruct import validation as schema
from nlpstruct.errors import ModelError, UsageError, import_extra, reporting_damage
from nlpstruct.files import atomic_path
from nlpstruct.model import packing
from nlpstruct.model.encoders import EncoderOptions, open_encoder
from nlpstruct.model.restoring import restore
from nlpstruct.model.schema import Description, Header
from nlpstruct.model.upgrade import upgrade_state
from nlpstruct.pretrained import DEFAULT_MODEL
from nlpstruct.scoring import LinearScorer, NeuralScorer
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.task import Task, task_class
from nlpstruct.tensor_files import Tensors

FORMAT_VERSION = 3
_BUNDLED = Path(__file__).parents[1] / "pretrained"
_METADATA_KEY = "nlpstruct"
_UNPACK_LOCK = threading.RLock()


class Model:
    """Trained tasks, in the order in which they run. Each is unpacked when it is first used.

    Nothing in a file is trusted: see docs/architecture.md for the checks.

    Attributes:
        name: its path or bundled name, for messages.
        format: the version of the file that it was read from.
        card: the model card of a bundled model.
        conditions: for each task, how it was trained.
        encoder_options: how its pretrained encoders are run; see `with_encoder_options`.
    """

    def __init__(self, name: str = "the new model") -> None:
        self.name = name
        self.format = FORMAT_VERSION
        self.card: Path | None = None
        self.conditions: dict[str, dict[str, Any]] = {}
        self.encoder_options = EncoderOptions()
        self._source: str | None = None
        self._tensors: Tensors = {}
        self._encoders: dict[str, WordEncoder] = {}
        self._tasks: dict[str, Task[Any]] = {}

    @property
    def tasks(self) -> list[str]:
        return list(self.conditions)

    def require(self, names: Iterable[str]) -> None:
        """Raise `ModelError` unless the model has all of these tasks."""
        if missing := [name for name in names if name not in self.conditions]:
            raise ModelError(f"{self.name}: this model has no {missing[0]}; it has {', '.join(self.tasks)}")

    def trainer(self, name: str) -> str:
        return str(self.conditions[name].get("trainer"))

    def task(self, name: str) -> Task[Any]:
        if name not in self._tasks:
            with _UNPACK_LOCK:
                if name not in self._tasks:
                    self._tasks[name] = self._unpack_task(name)
        return self._tasks[name]

    def _unpack_task(self, name: str) -> Task[Any]:
        self.require([name])
        task_type, description = task_class(name), self.description(name)
        conditions = self.conditions[name]
        with reporting_damage(self._source):
            task = task_type(description["state"])
            json.dumps(task.labels(), ensure_ascii=False).encode()  # Every label can be written.
            for predictor in task.predictors:
                restore(predictor, self._tensors, name, description, conditions, self._encoder, self._source)
        return task

    def _encoder(self, key: str) -> WordEncoder:
        if key not in self._encoders:
            self._encoders[key] = open_encoder(self.encoder_arrays(key), self.name, self.encoder_options)
        return self._encoders[key]

    def encoder_arrays(self, key: str) -> Tensors:
        with reporting_damage(self._source):
            return packing.encoder_arrays(self._tensors, key)

    def adapted_tasks(self) -> list[str]:
        """Return the tasks whose encoder is a frozen one with adapters."""
        return self._tasks_whose_encoder_has("base")

    def needs_extra(self) -> bool:
        """Return whether it has a pretrained encoder, which needs the extra `accurate`."""
        return bool(self._tasks_whose_encoder_has("tokenizer"))

    def _tasks_whose_encoder_has(self, array: str) -> list[str]:
        keys = {
            name: conditions.get("encoder", {}).get("key") for name, conditions in self.conditions.items()
        }
        return [name for name, key in keys.items() if f"{key}/{array}" in self._tensors]

    def with_encoder_options(self, options: EncoderOptions) -> "Model":
        """Return this model, or a copy of it, whose pretrained encoders are run in the given way."""
        if options.folder is not None and not self.adapted_tasks():
            raise UsageError(f"{self.name} has no adapters, so it needs no encoder from a folder")
        if options.folder is not None and not Path(options.folder).expanduser().is_dir():
            raise ModelError(f"{options.folder}: no such folder for the encoder")
        if options.device is not None and not self.needs_extra():
            if options.device != "cpu":
                raise UsageError(f"{self.name} has no pretrained encoder, so it runs only on the CPU")
            options = options._replace(device=None)
        if options == self.encoder_options:
            return self
        if options.device is not None:
            devices = import_extra("nlpstruct.scoring.encoder.torch_devices", "encoder-training", "a device")
            devices.check_device(options.device)
        model = copy.copy(self)
        model.encoder_options = options
        return model

    def description(self, name: str) -> dict[str, Any]:
        """Return a task's `state`, and each array's templates (under `steps`) or head (under `heads`)."""
        task_type = task_class(name)
        with reporting_damage(self._source):
            description = packing.description(self._tensors, name)
            schema.check(description, Description, name)
            upgrade_state(name, description["state"])
            schema.check(description["state"], task_type.schema, f"{name}.state")
        return description

    def weight_count(self, name: str) -> int:
        """Return the number of a task's non-zero weights, not counting its encoder's."""
        with reporting_damage(self._source):
            return packing.weight_count(self._tensors, name, self.description(name))

    def add(
        self, task: Task[Any], scorers: Mapping[str, LinearScorer | NeuralScorer], conditions: dict[str, Any]
    ) -> None:
        """Pack a trained task. It then predicts just as it will after saving and loading."""
        self.conditions[task.name] = conditions
        self._tensors |= packing.pack_task(task.name, task.state, scorers, task.name in self.adapted_tasks())

    def add_encoder(self, arrays: Tensors) -> str:
        """Pack an exported encoder, and return the key by which a task's conditions refer to it."""
        key, tensors = packing.pack_encoder(arrays)
        self._tensors |= tensors
        return key

    def copy_from(self, base: "Model", name: str) -> None:
        self._tasks[name] = base.task(name)
        prefixes = (name, base.conditions[name].get("encoder", {}).get("key"))
        self._tensors |= {
            key: tensor for key, tensor in base._tensors.items() if key.partition("/")[0] in prefixes
        }
        self.conditions[name] = {"copied_from": Path(base.name).name} | base.conditions[name]

    def __getstate__(self) -> dict[str, Any]:
        """Pickle and copy only the packed tensors. A worker unpacks them itself."""
        return vars(self) | {"_tasks": {}, "_encoders": {}}

    def checksum(self) -> int:
        return packing.checksum(self._tensors)

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT_VERSION, "tasks": self.conditions, "checksum": self.checksum()}
        header["seal"] = packing.seal(header, self._tensors)
        return tensor_files.to_bytes(_METADATA_KEY, header, self._tensors)

    def save(self, path: str | Path) -> None:
        with atomic_path(Path(path)) as temporary:
            temporary.write_bytes(self.to_bytes())

    @classmethod
    def open(cls, name: str | Path = DEFAULT_MODEL) -> "Model":
        """Open a bundled model by its name, or a file."""
        if not isinstance(name, str | PathLike):
            raise UsageError(f"a model is named by a path or a bundled model's name, not by {name!r}")
        bundled = bundled_models()
        path = bundled.get(name, Path(name)) if isinstance(name, str) else Path(name)
        if not path.is_file():
            cause = "this is a folder, not a model file" if path.is_dir() else "no such model file"
            raise ModelError(f"{name}: {cause}; the bundled models are {', '.join(bundled)}")
        overwriting.check_input(path, is_model=True)
        model = cls(str(name))
        model.card = path.with_suffix(".md") if name in bundled else None
        model._source = model.name
        try:
            header, model._tensors = tensor_files.read(path, _METADATA_KEY, FORMAT_VERSION)
        except OSError as error:
            raise ModelError(f"{name}: cannot read the model ({error.strerror or error})") from None
        except tensor_files.NotThisKind:
            raise ModelError(f"{name}: not an nlpstruct model, or one that is cut short") from None
        with reporting_damage(model.name):
            _validate(header, model._tensors)
        model.format, model.conditions = header["format"], header["tasks"]
        return model


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.model"))}


def _validate(header: dict[str, Any], tensors: Tensors) -> None:
    schema.check(header, Header, "header")
    if not header.keys() <= Header.__annotations__.keys():
        raise ValueError("its header has an unknown key")
    seal = packing.seal({key: value for key, value in header.items() if key != "seal"}, tensors)
    if header["checksum"] != packing.checksum(tensors) or header.get("seal", seal) != seal:
        raise ValueError("its checksum is wrong")
