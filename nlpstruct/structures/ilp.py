"""The one adapter to PuLP, for its versions 3 and 4, with HiGHS as the solver."""

from collections.abc import Iterable
from time import monotonic
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.errors import Infeasible, OutOfTime

TIME_LIMIT = 10.0
"""The default time limit, in seconds."""


class Program:
    """An integer linear program that maximises the summed scores of the parts that it chooses.

    Building and solving it may take `seconds` in all. After that, either raises `OutOfTime`.
    """

    def __init__(self, scores: Scores, seconds: float = TIME_LIMIT) -> None:
        import pulp  # Slow to import, and most runs never need it.

        self._pulp = pulp
        self._deadline = monotonic() + seconds
        self._scores = scores
        self._problem = pulp.LpProblem("decoding", pulp.LpMaximize)
        self._choices: list[tuple[int, Any]] = []
        self._count = 0
        self.variables: dict[int, Any] = {}
        """The latest variable that stands for each part."""

    def choice(self, part: int) -> Any:
        """Add a binary variable that puts `part` into the output."""
        variable = self._variable(int(self._scores[part] > -np.inf), "Integer")
        self._choices.append((part, variable))
        self.variables[part] = variable
        return variable

    def amount(self, most: int) -> Any:
        """Add a continuous variable, from 0 to `most`, that has no score."""
        return self._variable(most, "Continuous")

    def sum(self, terms: Iterable[Any]) -> Any:
        return self._pulp.lpSum(terms)

    def require(self, constraint: Any) -> None:
        self._time_left()
        self._problem += constraint

    def solve(self) -> Indices:
        """Return the chosen parts, or raise `Infeasible`. It may be called again with more constraints."""
        from highspy import HighsModelStatus as Status

        possible = [(part, variable) for part, variable in self._choices if self._scores[part] > -np.inf]
        # The spare variable keeps the program from being empty, which solvers handle inconsistently.
        self._problem.setObjective(self.amount(1) + self.sum(float(self._scores[p]) * v for p, v in possible))
        self._problem.solve(self._pulp.HiGHS(msg=False, gapRel=0, gapAbs=0, timeLimit=self._time_left()))
        # PuLP 3 calls a solve that ran out of time optimal, so the status comes from HiGHS itself.
        solver = self._problem.solverModel
        status = solver.getModelStatus()
        if status in (Status.kInfeasible, Status.kUnboundedOrInfeasible):
            raise Infeasible("no output obeys all the constraints")
        if status not in (Status.kOptimal, Status.kTimeLimit):
            raise RuntimeError(f"the ILP solver stopped with status {status}")
        if not solver.getSolution().value_valid:
            raise OutOfTime
        parts = np.array([part for part, variable in possible if (variable.value() or 0) > 0.5], np.int64)
        if status == Status.kTimeLimit:
            raise OutOfTime(parts)
        return parts

    def _time_left(self) -> float:
        if (seconds := self._deadline - monotonic()) <= 0:
            raise OutOfTime
        return seconds

    def _variable(self, most: int, category: str) -> Any:
        self._time_left()
        self._count += 1
        make = getattr(self._problem, "add_variable", self._pulp.LpVariable)
        return make(f"x{self._count}", 0, most, category)
