"""The methods that can be compared, and the grid of runs that a corpus and an estimator both use."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from nlpstruct.errors import UsageError

DEFAULT_METHODS = "lo,l+i,ibt,crf,m3n,maxendnet"
TUNING_FACTORS = (1.0, 0.2, 5.0)
"""The multiples of c that tuning tries. The default comes first, so that it wins a tie."""

_GLOBAL_TRAINERS = ("ibt", "crf", "m3n", "maxendnet", "pomen")
_TRAINERS = {"lo": "local", "l+i": "local"} | {
    name + end: name for end in ("", "+rich") for name in _GLOBAL_TRAINERS
}


def trainer_of(method: str) -> str:
    if method not in _TRAINERS:
        raise UsageError(f"unknown method {method!r}: choose from {', '.join(_TRAINERS)}")
    return _TRAINERS[method]


class Point(NamedTuple):
    """One row of a comparison. An empty feature set means all groups. The seed also selects the subset."""

    features: tuple[str, ...]
    size: int
    method: str
    hidden: int
    seed: int

    @property
    def local_run(self) -> "Point":
        """The run that LO and L+I share. Its share of illegal outputs is κ."""
        return self._replace(method="lo", hidden=1)

    @property
    def run(self) -> "Point":
        return self.local_run if trainer_of(self.method) == "local" else self

    def result(self, results: Mapping["Point", Mapping[str, Any]]) -> dict[str, Any]:
        """Return this row's figures, given each run's.

        A run has its scores with inference under "joint", and a local one also those without under "alone".
        """
        own = results[self.run]
        shared = {name: value for name, value in own.items() if name not in ("alone", "joint")}
        scores = own["alone" if self.method == "lo" else "joint"]
        return {**scores, **shared, "kappa": results[self.local_run]["alone"]["illegal"]}


def grid_points(
    methods: Sequence[str],
    sizes: Iterable[int | None],
    available: int,
    seeds: int,
    features: Iterable[tuple[str, ...]] = ((),),
    hidden: Sequence[int] = (1,),
) -> list[Point]:
    """Return the distinct points. A size is at most the `available` examples, and None means all of them."""
    counts = sorted({available if size is None else min(size, available) for size in sizes})
    points = map(Point._make, product(features, counts, methods, hidden, range(seeds)))
    # Local training has no hidden states.
    return list(dict.fromkeys(point._replace(hidden=point.run.hidden) for point in points))


def runs_for(points: Iterable[Point]) -> list[Point]:
    """Return the models to train. κ needs a local one, even if no method asks for it."""
    return list(dict.fromkeys(run for point in points for run in (point.local_run, point.run)))
