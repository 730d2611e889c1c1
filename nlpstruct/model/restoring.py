"""Loading a step's scorer and calibration from a model file, after checking that they fit the step."""

from collections.abc import Callable, Mapping
from typing import Any

from nlpstruct.learning import Settings
from nlpstruct.learning.settings import MAX_HIDDEN
from nlpstruct.model import packing
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import LinearScorer
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.tensor_files import Tensors

_MAX_UNWEIGHTED_WIDTH = 1 << 20
_USUAL_BITS = 24
"""Zeros compress a thousandfold, so a larger table is unpacked only for a step that would make one itself."""


def restore(
    predictor: Predictor[Any],
    tensors: Tensors,
    task: str,
    description: Mapping[str, Any],
    conditions: Mapping[str, Any],
    open_encoder: Callable[[str], WordEncoder],
    source: str | None,
) -> None:
    """Fill in a predictor, or raise `ValueError` or `KeyError`. `source` names the file in later errors."""
    step = predictor.step
    blocks = description["steps"].get(step.name, {})
    heads = description.get("heads", {}).get(step.name, {})
    widths = {array: _width(block["labels"]) for array, block in blocks.items()}
    if "gates" in widths and step.refined and not heads:
        predictor.hidden = widths["gates"]
        predictor.averages_states = conditions.get("trainer") == "pomen"
    expected = _expected_widths(predictor)
    # The widest array decides a batch's memory, so the file must have weights that justify its width.
    # A feature selection may leave the transitions, with a column for each pair of labels, without any.
    width = max((expected.get(array, 0) for array in (*blocks, *heads)), default=0)
    covered = max(expected.values()) <= max(width, min(width**2, _MAX_UNWEIGHTED_WIDTH))
    if not (covered and widths.items() <= expected.items() and heads.keys() <= expected.keys()):
        raise ValueError(f"the weights of {task}/{step.name} do not fit its labels")
    bits = max((block["bits"] for block in blocks.values()), default=0)
    if bits > _USUAL_BITS and bits > max(block.bits for block in step.blocks().values()):
        raise ValueError(f"a table of {task}/{step.name} is too large")
    if heads:
        encoder = open_encoder(conditions["encoder"]["key"])
        predictor.scorer = neural = packing.neural_scorer(tensors, task, step.name, description, encoder)
        neural.check(expected)
        neural.source = source
    else:
        predictor.scorer = linear = packing.linear_scorer(tensors, task, step.name, description)
        linear.source = source
        predictor.calibration = _default_calibration(conditions, linear)
    if saved := conditions.get("calibration", {}).get(step.name):
        predictor.calibration = Calibration.from_json(saved)


def _width(labels: int | list[Any]) -> int:
    return labels if isinstance(labels, int) else len(labels)


def _expected_widths(predictor: Predictor[Any]) -> dict[str, int]:
    """Return the number of labels of each array, including those of the hidden states."""
    step, states = predictor.step, predictor.hidden
    widths = step.widths()
    if states == 1 or step.refined not in widths:
        return widths
    if states > MAX_HIDDEN:
        raise ValueError(f"a label has more than {MAX_HIDDEN} hidden states")
    labels = widths[step.refined]
    return widths | {
        "states": labels * states,
        "links": labels * states**2,
        "gates": states,
        "gate_links": states**2,
    }


def _default_calibration(conditions: Mapping[str, Any], scorer: LinearScorer) -> Calibration:
    """Bring the scores of an uncalibrated model to about the scale of a CRF's."""
    unit = max(scorer.unit, 1)
    factor = Settings("crf").scale(unit) / Settings.from_conditions(conditions).scale(unit)
    return Calibration(factor, factor)
