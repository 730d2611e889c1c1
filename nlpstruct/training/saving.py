"""Saving a newly trained model, so that a full disk does not lose the work."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from nlpstruct.errors import ModelError
from nlpstruct.model import Model
from nlpstruct.training.checkpoints import remove_checkpoints, saved_stages


def save_trained(model: Model, output: Path, checkpoint: Path) -> None:
    """Save the model. If that fails, say in the error where the work is: elsewhere, or in `checkpoint`."""
    try:
        model.save(output)
    except OSError as error:
        if elsewhere := _save_among_temporary_files(model, output.name):
            remove_checkpoints(checkpoint)
            advice = f"it was written to {elsewhere} instead"
        else:
            advice = "fix that, and run the same command again"
            if saved_stages(checkpoint):
                advice += f" to resume from {checkpoint}"
        raise ModelError(f"{output}: cannot write the model ({error.strerror}); {advice}") from None


def _save_among_temporary_files(model: Model, name: str) -> Path | None:
    """The temporary folder may be on another disk."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(prefix="nlpstruct-"))
        try:
            model.save(folder / name)
            return folder / name
        except OSError:
            shutil.rmtree(folder)
    return None
