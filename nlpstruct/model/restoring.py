"""Giving a step its scorer from a model file, once it is sure that the two fit."""

from collections.abc import Callable, Mapping
from typing import Any

from nlpstruct.learning import Settings
from nlpstruct.learning.settings import MOST_HIDDEN
from nlpstruct.model import packing
from nlpstruct.scoring import LinearScorer
from nlpstruct.scoring.calibration_curve import Curve
from nlpstruct.scoring.encoder.onnx_encoder import Encoder
from nlpstruct.step import Step

_USUAL_BITS = 24
"""A larger table is unpacked only for a step that would make one itself. Zeros compress a thousandfold."""


def restore(
    step: Step[Any],
    tensors: packing.Tensors,
    task: str,
    described: Mapping[str, Any],
    conditions: Mapping[str, Any],
    encoder: Callable[[str], Encoder],
    source: str | None,
) -> None:
    """Raises `ValueError` or `KeyError` for a wrong file. `source` is the file, for errors in scoring."""
    blocks, heads = described["steps"].get(step.name, {}), described.get("heads", {}).get(step.name, {})
    widths = {array: _width(block["labels"]) for array, block in blocks.items()}
    if "gates" in widths and step.refined and not heads:
        step.hidden = widths["gates"]
    wanted = _widths(step)
    # The widest array sets what a batch costs, so the file must vouch for it with weights of its own.
    covered = max((wanted.get(array, 0) for array in (*blocks, *heads)), default=0) == max(wanted.values())
    if not (covered and widths.items() <= wanted.items() and heads.keys() <= wanted.keys()):
        raise ValueError(f"the weights of {task}/{step.name} do not fit its labels")
    bits = max((block["bits"] for block in blocks.values()), default=0)
    if bits > _USUAL_BITS and bits > max(block.bits for block in step.blocks().values()):
        raise ValueError(f"a table of {task}/{step.name} is too large")
    if heads:
        encode = encoder(conditions["encoder"]["key"])
        step.scorer = neural = packing.neural_scorer(tensors, task, step.name, described, encode)
        neural.check(wanted, encode.size)
        neural.source = source
    else:
        step.scorer = linear = packing.linear_scorer(tensors, task, step.name, described)
        step.sharpness, linear.source = _rough_sharpness(conditions, linear), source
    if fitted := conditions.get("calibration", {}).get(step.name):
        step.sharpness, step.curve = fitted["sharpness"], Curve(*fitted["curve"])
    step.trained_sharpness = (fitted or {}).get("trained", step.sharpness)


def _width(labels: int | list[Any]) -> int:
    return labels if isinstance(labels, int) else len(labels)


def _widths(step: Step[Any]) -> dict[str, int]:
    """With the arrays of the hidden states."""
    widths, states = step.widths(), step.hidden
    if states == 1 or step.refined not in widths:
        return widths
    if states > MOST_HIDDEN:
        raise ValueError(f"a label has more than {MOST_HIDDEN} hidden states")
    labels = widths[step.refined]
    return widths | {
        "states": labels * states,
        "links": labels * states**2,
        "gates": states,
        "gate_links": states**2,
    }


def _rough_sharpness(conditions: Mapping[str, Any], scorer: LinearScorer) -> float:
    """Without calibration: what brings the trainer's scores to about the scale of a CRF's."""
    unit = max(scorer.unit, 1)
    return Settings("crf").scale(unit) / Settings.recorded(conditions).scale(unit)
