"""What MaxEnDNet's priors do to its mean: the Gaussian one gives M3N, and the Laplace one shrinks."""

from statistics import fmean
from typing import Any

import numpy as np
import plots
from common import IMAGES, QUICK
from exact_margins import margin_rows, solve_l2
from laplace import RELEVANT, chain_data
from recording import record
from seeds import SEEDS, run_all

from nlpstruct.learning import Settings, fit
from nlpstruct.learning.dual import MaxEnDNet

C = 0.003
TOLERANCES = (0.5,) if QUICK else (0.1, 0.01, 0.001)
LAMBDAS = (16, 64)
SHRINKAGE_C, EPOCHS = 0.2, 2 if QUICK else 300


def reduction(seed: int) -> dict[str, Any]:
    """Return the solution of M3N's primal problem, and the posterior mean at each duality gap."""
    initial, problems, _, _ = chain_data(RELEVANT[0], seed)
    runs = (
        Settings("maxendnet", 5000, seed=seed, c=C, prior="gaussian", tolerance=gap) for gap in TOLERANCES
    )
    return {
        "primal": solve_l2(margin_rows(initial, problems), C).tolist(),
        "means": [fit(initial, problems, settings).scorer.weights.tolist() for settings in runs],
    }


def _draw_shrinkage(axes: Any) -> None:
    """Plot trained weights against their evidence η = Σ α(y)·Δf(y), beside the curves that theory gives."""
    initial, problems, _, _ = chain_data(RELEVANT[0], 0)
    for colour, laplace in enumerate(LAMBDAS):
        solver = MaxEnDNet(initial.with_weights(initial.weights.copy()), problems, SHRINKAGE_C, laplace)
        for _ in range(EPOCHS):
            solver.between_epochs()
            for number in range(len(problems)):
                solver.learn(number)
        # In these units, every λ has the same curve.
        means = solver.scorer.weights * laplace**0.5
        axes.plot(
            means / solver.variances / laplace,
            means,
            ".",
            color=f"C{colour}",
            label=f"trained, λ = {laplace}",
        )
    eta = np.linspace(-0.9, 0.9, 200)
    axes.plot(eta, eta / (1 - eta**2), "k", linewidth=1, label="variational: η / (λ − η²)")
    axes.plot(eta, 2 * eta / (1 - eta**2), "k:", linewidth=1, label="exact: 2η / (λ − η²)")
    axes.plot(eta, eta, "k--", linewidth=1, label="Gaussian of variance 1/λ")
    axes.set(xlabel="η / √λ", ylabel="μ·√λ", ylim=(-4, 4), title="Laplace prior")
    axes.legend(fontsize="small")


def main() -> None:
    runs = run_all(reduction, [(seed,) for seed in range(SEEDS)])
    table = [["Duality gap", "Distance from M3N's weights, as a share of their length"]]
    for place, gap in enumerate(TOLERANCES):
        distances = (
            np.linalg.norm(np.subtract(r["means"][place], r["primal"])) / np.linalg.norm(r["primal"])
            for r in runs
        )
        table.append([f"{gap:.1%}", f"{fmean(distances):.2%}"])
    figure, (left, right) = plots.panels(2, "MaxEnDNet's posterior mean")
    left.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    left.plot(runs[0]["primal"], runs[0]["means"][-1], ".")
    left.set(xlabel="M3N's weight, by quadratic programming", title="Gaussian prior")
    _draw_shrinkage(right)
    figure.savefig(IMAGES / "priors.png")
    record("priors", {"reduction": table})
