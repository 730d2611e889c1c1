"""Measure the accuracy and speed of record extraction on shop pages, and compare the models.

Usage: python benchmarks/records.py [--quick] [selection] [default] [models] [speed]

Only `selection` scores the six tuning sites. The other parts score the other twelve.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import plots
from common import IMAGES, QUICK, run_parts
from recording import record
from seeds import SEEDS, difference, interval, run_all
from shop_pages import (
    FOLDER,
    SCORED,
    autoscraper,
    pages_of,
    records_as_pages,
    scored_fields,
    sites,
    test_sites,
    train_extractor,
    tuning_sites,
)
from timing import use_one_core

import nlpstruct
from nlpstruct.learning import Settings
from nlpstruct.metrics.records import score_records
from nlpstruct.tasks.records import Records
from nlpstruct.tasks.records.page import Page, read_page
from nlpstruct.tasks.records.task import DEFAULT_INNER


class System(NamedTuple):
    """How an extractor is trained. Without settings, it is AutoScraper."""

    settings: Settings | None
    inner: str = "all"
    features: tuple[str, ...] = ()


class Split(NamedTuple):
    """The pages to train on and to test on, each as its site and its number."""

    train: list[tuple[str, int]]
    test: list[tuple[str, int]]


AUTOSCRAPER_EXAMPLES = 1
PAGES = 3
TRAINING_SITES = (1, 2) if QUICK else (1, 3, 6, 12)
FOLDS, ROUNDS = (1, 1) if QUICK else (4, 3)
M3N, CRF = Settings("m3n"), Settings("crf", c=0.03)
LATENT = {
    "partially observed CRF": replace(CRF, hidden=3),
    "PoMEN": Settings("pomen", prior="gaussian", hidden=3),
}
DEFAULT = System(Settings(Records.default_trainer, c=Records.default_c), DEFAULT_INNER)
CANDIDATES = {
    "`crf`": System(CRF),
    "`m3n`": System(M3N),
    "`m3n`, without the groups `offers` and `names`": System(M3N, features=("-offers", "-names")),
    "`m3n --inner records`": System(M3N, "records"),
    "`m3n --inner hidden`": System(M3N, "hidden"),
    "`maxendnet`": System(Settings("maxendnet")),
    "`pomen --hidden 3`": System(Settings("pomen", hidden=3)),
    **{f"{name}, `--inner hidden`": System(settings, "hidden") for name, settings in LATENT.items()},
}
LEVELS = {
    "hidden": "the leaves",
    "records": "the records",
    "regions": "the records and above",
    "all": "all nodes",
}
MODELS = [
    ("hierarchical CRF", System(CRF)),
    ("hierarchical M3N", System(M3N)),
    *((name, System(LATENT[name], inner)) for inner in ("hidden", "records", "regions") for name in LATENT),
    ("flat classifier", System(Settings("local"), "hidden")),
    ("`autoscraper`", System(None, "hidden")),
]


def every_page(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(site, number) for site in names for number in range(1 if QUICK else PAGES)]


def same_site(seed: int) -> list[Split]:
    """Train on one page of each test site, which the seed chooses, and test on its other pages."""
    return [
        Split([(site, seed % PAGES)], [(site, (seed + n) % PAGES) for n in range(1, PAGES)])
        for site in test_sites()
    ]


def new_sites(size: int, seed: int) -> list[Split]:
    """Test on each half of the test sites, after training on one page from each of `size` other sites."""
    rng = random.Random(seed)
    shuffled, splits = rng.sample(test_sites(), len(test_sites())), []
    for half, rest in ((shuffled[::2], shuffled[1::2]), (shuffled[1::2], shuffled[::2])):
        others = [(site, rng.randrange(PAGES)) for site in rest + tuning_sites()]
        rng.shuffle(others)
        splits.append(Split(others[:size], every_page(half)))
    return splits


def score_extractor(system: System, splits: list[Split], seed: int, cut_out: bool = False) -> dict[str, Any]:
    """Train and test on each split. Return the scores of all test pages together, and each site's mean F1."""

    def examples(site: str, number: int) -> list[Page]:
        return records_as_pages(pages_of(site)[number]) if cut_out else [pages_of(site)[number]]

    by_site: dict[str, list[Any]] = {}
    for split in splits:
        pages = [example for page in split.train for example in examples(*page)]
        if system.settings is None:
            extract = autoscraper(AUTOSCRAPER_EXAMPLES, pages)
        else:
            settings = replace(system.settings, seed=seed, epochs=1 if QUICK else Settings.epochs)
            extract = train_extractor(settings, system.inner, pages, system.features)
        for site, number in split.test:
            by_site.setdefault(site, []).extend(
                (scored_fields(page.records or []), scored_fields(extract(page)))
                for page in examples(site, number)
            )
    scores = score_records(*zip(*(pair for pairs in by_site.values() for pair in pairs), strict=True))
    return {
        **{key: round(scores[key], 2) for key in ("mean_f1", "wholly_right")},
        **{name: round(scores["labels"][name]["f1"], 2) for name in SCORED},
        **{
            site: round(score_records(*zip(*pairs, strict=True))["mean_f1"], 1)
            for site, pairs in by_site.items()
        },
    }


def over_seeds(
    system: System, splits: Callable[[int], list[Split]], cut_out: bool = False
) -> dict[str, list[float]]:
    runs = run_all(score_extractor, [(system, splits(seed), seed, cut_out) for seed in range(SEEDS)])
    return {key: [scores[key] for scores in runs] for key in runs[0]}


def selection() -> None:
    """Test on each tuning site in turn, after training on one page from each of the other five."""

    def splits(seed: int) -> list[Split]:
        return [
            Split([(other, seed % PAGES) for other in tuning_sites() if other != site], every_page([site]))
            for site in tuning_sites()
        ]

    scores = {name: over_seeds(system, splits)["mean_f1"] for name, system in CANDIDATES.items()}
    default = over_seeds(DEFAULT, splits)["mean_f1"]
    table = [["Candidate", "Mean F1", "− the default"]]
    for name, own in scores.items():
        table.append([name, interval(own), "" if CANDIDATES[name] == DEFAULT else difference(own, default)])
    record("records-selection", {"scores": table}, scores)


def default() -> None:
    def other_sites(seed: int) -> list[Split]:
        shuffled = random.Random(seed).sample(test_sites(), len(test_sites()))
        folds = [shuffled[start::FOLDS] for start in range(FOLDS)]
        return [
            Split(
                every_page([site for site in tuning_sites() + test_sites() if site not in fold]),
                every_page(fold),
            )
            for fold in folds
        ]

    results = {
        "one page of the site": over_seeds(DEFAULT, same_site),
        "all pages of 15 other sites": over_seeds(DEFAULT, other_sites),
    }
    table = [["Trained on", "Mean F1", "Name", "Price", "Image", "Wholly right", "Worst site", "Median site"]]
    for title, scores in results.items():
        by_site = [fmean(scores[site]) for site in test_sites()]
        cells = (interval(scores[key]) for key in ("mean_f1", *SCORED, "wholly_right"))
        table.append([title, *cells, f"{min(by_site):.0f}", f"{median(by_site):.0f}"])
    record("records", {"scores": table}, results)


def models() -> None:
    figure, panels = plots.panels(3, "mean F1")
    tables, measurements = {}, []
    header = [
        "Model",
        "Labelled",
        "One page of the site",
        "Mean F1",
        "Name",
        "Price",
        "Image",
        "Wholly right",
    ]
    curves: dict[tuple[str, str], dict[str, list[list[float]]]] = defaultdict(dict)
    for title, cut_out in {"pages": False, "cut-out": True}.items():
        table = [[*header, "Mean F1 − the CRF's"]]
        crf: dict[str, list[float]] = {}
        for name, system in MODELS:
            if cut_out and system.inner not in ("records", "all") and name != "flat classifier":
                continue
            own_site = over_seeds(system, same_site, cut_out)["mean_f1"]
            by_size = [over_seeds(system, partial(new_sites, size), cut_out) for size in TRAINING_SITES]
            columns = [by_size[-1][key] for key in ("mean_f1", *SCORED, "wholly_right")]
            # PoMEN is compared with the CRF that has the same labels, and the rest with the hierarchical CRF.
            peer = crf.get(system.inner if name == "PoMEN" else "all")
            crf.setdefault(system.inner, columns[0])
            lead = difference(columns[0], peer) if peer else ""
            table.append([name, LEVELS[system.inner], *map(interval, [own_site, *columns]), lead])
            curves[title, system.inner][name] = [scores["mean_f1"] for scores in by_size]
            measurements.append(
                [title, name, system.inner, own_site, *curves[title, system.inner][name], *columns[1:]]
            )
        tables[title] = table
    shown = {
        "records cut out": ("cut-out", "records"),
        "pages, level 1": ("pages", "records"),
        "pages, level 2": ("pages", "regions"),
    }
    for axes, (heading, (title, inner)) in zip(panels, shown.items(), strict=True):
        runs = curves[title, "all"] | curves[title, inner]
        plots.curves(
            axes, TRAINING_SITES, runs, title=heading, xlabel="training sites", xticks=TRAINING_SITES
        )
        axes.sharey(panels[0])
    panels[0].legend()
    figure.savefig(IMAGES / "records.png")
    record("records-models", tables, measurements)


def speed() -> None:
    """Time extraction from file to records, with a model of one site. Each round has a new process."""
    use_one_core()
    with TemporaryDirectory() as folder, get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        model = Path(folder, "a.model")
        nlpstruct.train("records", FOLDER / sites()[0] / "1.html", output=model)
        rounds = [
            [pool.apply(pages_a_second, (peer, model)) for peer in (False, True)] for _ in range(ROUNDS)
        ]
    ours, peer = map(median, zip(*rounds, strict=True))
    size = fmean(path.stat().st_size for path in FOLDER.glob("*/*.html")) / 1000
    header = "Mean size of a page", "Pages a second", "`autoscraper`", "Ratio"
    record(
        "records-speed",
        {"speed": [header, [f"{size:.0f} kB", f"{ours:.0f}", f"{peer:.0f}", f"{ours / peer:.1f}"]]},
    )


def pages_a_second(peer: bool, model: Path) -> float:
    extract: Callable[[Path], object]
    if peer:
        scrape = autoscraper(AUTOSCRAPER_EXAMPLES, pages_of(sites()[0])[:1])
        extract = lambda path: scrape(read_page(path))  # noqa: E731
    else:
        extract = nlpstruct.load(model).extract
    paths = sorted(FOLDER.glob("*/*.html"))[: 2 if QUICK else None]
    extract(paths[0])
    start = time.perf_counter()
    for path in paths:
        extract(path)
    return len(paths) / (time.perf_counter() - start)


if __name__ == "__main__":
    run_parts({"selection": selection, "default": default, "models": models, "speed": speed})
