"""The one adapter to PuLP, for its versions 3 and 4, with HiGHS as the solver."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Indices, Scores
from ..errors import Infeasible

_OPTIMAL, _INFEASIBLE = 1, -1


class Program:
    """An integer linear program that maximises the summed scores of the parts that it chooses."""

    def __init__(self, scores: Scores) -> None:
        import pulp  # Slow to import, and most runs never need it.

        self._pulp = pulp
        self._scores = scores
        self._problem = pulp.LpProblem("decoding", pulp.LpMaximize)
        self._choices: list[tuple[int, Any]] = []
        self._count = 0
        self.variables: dict[int, Any] = {}
        """The latest variable that stands for each part."""

    def choice(self, part: int) -> Any:
        """A new binary variable that puts `part` into the output."""
        variable = self._variable(int(self._scores[part] > -np.inf), "Integer")
        self._choices.append((part, variable))
        self.variables[part] = variable
        return variable

    def amount(self, most: int) -> Any:
        """A new continuous variable, from 0 to `most`, that has no score."""
        return self._variable(most, "Continuous")

    def sum(self, terms: Iterable[Any]) -> Any:
        return self._pulp.lpSum(terms)

    def require(self, constraint: Any) -> None:
        self._problem += constraint

    def solve(self) -> Indices:
        """The chosen parts. Raises `Infeasible` if there is no solution."""
        possible = [(part, variable) for part, variable in self._choices if self._scores[part] > -np.inf]
        # The spare variable keeps the program from being empty, which solvers treat unevenly.
        self._problem += self.amount(1) + self.sum(float(self._scores[p]) * v for p, v in possible)
        result = self._problem.solve(self._pulp.HiGHS(msg=False, gapRel=0, gapAbs=0))
        # PuLP 4 returns statistics, and PuLP 3 the bare status.
        status = getattr(result, "status", result)
        status = getattr(status, "value", status)
        if status == _INFEASIBLE:
            raise Infeasible("no output obeys all the constraints")
        if status != _OPTIMAL:
            raise RuntimeError(f"the ILP solver stopped with status {status}")
        return np.array([part for part, variable in possible if (variable.value() or 0) > 0.5], np.int64)

    def _variable(self, most: int, kind: str) -> Any:
        self._count += 1
        make = getattr(self._problem, "add_variable", self._pulp.LpVariable)
        return make(f"x{self._count}", 0, most, kind)
