from typing import Annotated, Any, NotRequired

import pytest
from typing_extensions import TypedDict

from nlpstruct.validation import FILLED, LabelSet, between, check


class Inner(TypedDict, total=False):
    order: Annotated[int, between(1, 2)]


class State(TypedDict):
    """A schema as a plug-in declares it."""

    labels: LabelSet
    inner: NotRequired[list[Inner]]
    pair: NotRequired[tuple[str | None, bool]]
    size: NotRequired[Annotated[int, between(1, 9)] | Annotated[list[list[str]], FILLED]]
    weights: NotRequired[dict[str, Annotated[float, between(0, 1)]]]
    rest: NotRequired[dict[str, Any]]


def test_json_of_the_right_type_passes():
    state = {"labels": ["a"], "inner": [{}, {"order": 2}], "pair": [None, True], "size": [["a"]]}
    check(state | {"weights": {"\ud800": 1, "b": 0.5}, "rest": {"a": "\ud800"}, "extra": 0}, State, "state")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("labels", "ab", "labels: .*array"),
        ("labels", ["a", 1], "labels.1: .*string"),
        ("labels", ["a", "a"], "labels: expected distinct labels"),
        ("inner", [{"order": True}], "inner.0.order: .*integer"),
        ("inner", [{"order": 1.0}], "inner.0.order: .*integer"),
        ("pair", ["a", 1], "pair.1: .*boolean"),
        ("pair", ["a", True, True], "pair: .*2 items"),
        ("pair", {"a": 1, "b": 2}, "pair: .*array"),
        ("size", True, "size: .*integer"),
        ("size", 2.0, "size: .*integer"),
        ("size", "2", "size: .*integer"),
        ("size", 10, "size: expected from 1 to 9"),
        ("size", [[1]], "size.0.0: .*string"),
        ("weights", [], "weights: .*object"),
        ("weights", {"a": True}, "weights.a: .*number"),
        ("weights", {"a": float("nan")}, "weights.a: expected from 0 to 1"),
    ],
)
def test_nothing_is_coerced_and_the_place_is_named(key, value, message):
    with pytest.raises(ValueError, match=f"^state.{message}"):
        check({"labels": [], key: value}, State, "state")


def test_a_missing_key_is_named():
    with pytest.raises(ValueError, match=r"^state\.labels: Field required"):
        check({}, State, "state")
