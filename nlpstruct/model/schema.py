"""The types that a model file's JSON is validated against. See docs/architecture.md."""

from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict

from nlpstruct.validation import FILLED, Predicate, between

MOST_BITS = 28
_Name = Annotated[str, Predicate("a name", lambda name: 0 < len(name) <= 100 and name.isprintable())]
_InverseTemperature = Annotated[float, between(1e-12, 1e6)]
_Coefficient = Annotated[float, between(-1e6, 1e6)]
_Bits = Annotated[int, between(1, MOST_BITS)]
_Size = Annotated[int, between(0, 1 << 16)]
_Facet = str | int


class _Calibration(TypedDict):
    sharpness: _InverseTemperature
    curve: tuple[_Coefficient, _Coefficient, _Coefficient]
    trained: NotRequired[_InverseTemperature]
    threshold: NotRequired[Annotated[float, between(0, 1)]]


class _Encoder(TypedDict):
    key: _Name


class _Conditions(TypedDict):
    margin: NotRequired[Annotated[float, between(0, 1e9)]]
    encoder: NotRequired[_Encoder]
    calibration: NotRequired[dict[str, _Calibration]]


class Header(TypedDict):
    format: Annotated[int, between(1, 1e9)]
    tasks: Annotated[dict[_Name, _Conditions], FILLED]
    checksum: int
    seal: NotRequired[int]


class _Block(TypedDict):
    templates: dict[str, list[str]]
    labels: Annotated[int, between(1, 1 << 20)] | Annotated[list[list[_Facet]], FILLED]
    bits: _Bits
    columns: NotRequired[list[_Facet]]


class _Head(TypedDict):
    words: list[str]
    features: list[str]
    width: _Size
    product: _Size
    bits: _Bits
    label_classes: NotRequired[list[tuple[_Size, str]]]
    classes: NotRequired[_Size]
    embedding: NotRequired[_Size]


class Description(TypedDict):
    state: dict[str, Any]
    steps: dict[str, Annotated[dict[str, _Block], FILLED]]
    # No sum of weights at such a scale comes near the largest 32-bit float.
    scales: dict[str, dict[str, Annotated[float, between(0, 1e9)]]]
    heads: NotRequired[dict[str, Annotated[dict[str, _Head], FILLED]]]
