"""Finding the frozen weights under a model's adapters: in a folder, or on the Hugging Face Hub."""

import errno
import os
import sys
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants

from nlpstruct.errors import ModelError
from nlpstruct.files import DISK_FULL, file_digest
from nlpstruct.scoring.encoder.adapters import Source

WEIGHTS_FILE = "model.safetensors"
_FOLDER_ADVICE = f"name a folder that has its {WEIGHTS_FILE} once, with `encoder=` when you tag"


def find_weights(source: Source, folder: str | Path | None, model: str) -> Path:
    """Return the file with the SHA-256 that `source` gives. Without a folder, download it if need be."""
    name, revision = source["name"], source["revision"]
    if folder is not None or revision is None:
        path = Path(os.path.expanduser(name if folder is None else folder), WEIGHTS_FILE)
        if not path.is_file():
            raise ModelError(f"{model} needs the encoder {name}, and {path} is missing; {_FOLDER_ADVICE}")
        if file_digest(path) != source["sha256"]:
            raise ModelError(f"{path}: these are not the weights of {name} on which {model} was trained")
        return path
    cached = huggingface_hub.try_to_load_from_cache(name, WEIGHTS_FILE, revision=revision)
    if isinstance(cached, str) and file_digest(cached) == source["sha256"]:
        return Path(cached)
    is_damaged = isinstance(cached, str)
    wanted = f"{model} needs the encoder {name} ({source['size'] / 1e6:,.0f} MB)"
    if is_damaged:
        wanted += ", whose copy in the cache is damaged"
    if huggingface_hub.is_offline_mode():
        raise ModelError(f"{wanted}, and HF_HUB_OFFLINE forbids the download; unset it, or {_FOLDER_ADVICE}")
    # This is not logged, since a program that shows no log should not start a large download in silence.
    print(f"{wanted}; downloading its {WEIGHTS_FILE} once, to {constants.HF_HUB_CACHE}", file=sys.stderr)
    path = download(name, revision, again=is_damaged)
    if file_digest(path) != source["sha256"]:
        raise ModelError(f"{name}: the download does not have the SHA-256 that {model} records; try again")
    return path


def download(name: str, revision: str | None = None, again: bool = False) -> Path:
    """Return an encoder's weights in the Hub's cache, where they appear only once they are whole."""
    try:
        return Path(
            huggingface_hub.hf_hub_download(name, WEIGHTS_FILE, revision=revision, force_download=again)
        )
    except Exception as error:  # The errors of its HTTP and Xet clients have no other common base.
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            cause = f"the disk of {constants.HF_HUB_CACHE} is full; free some space, or set HF_HOME"
        elif isinstance(error, OSError) and error.errno in (
            errno.EACCES,
            errno.EROFS,
            errno.EFBIG,
            errno.ENOTDIR,
        ):
            cause = f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}); set HF_HOME"
        else:
            reason = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
            cause = f"{reason.rstrip('.')}; check the connection and try again, or {_FOLDER_ADVICE}"
        raise ModelError(f"{name}: cannot download the encoder: {cause}") from None
