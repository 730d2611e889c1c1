"""Measure the accuracy and speed of record extraction on shop pages, and compare the models.

Usage: python benchmarks/records.py [PART ...]    (targets, speed, models; default: all)
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from common import print_row
from shop_pages import (
    FOLDER,
    SCORED,
    Extractor,
    autoscraper,
    dev_sites,
    pages_of,
    records_as_pages,
    scored_fields,
    sites,
    train_extractor,
)
from timing import use_one_core

import nlpstruct
from nlpstruct.learning import Settings
from nlpstruct.metrics.records import score_records
from nlpstruct.tasks.records import Records
from nlpstruct.tasks.records.page import Page, read_page
from nlpstruct.tasks.records.task import DEFAULT_INNER

STATES = 3
AUTOSCRAPER_EXAMPLES = 1
FOLDS = 3
SIZES = (3, 6, 12)
PO_CRF = Settings("crf", c=0.03, hidden=STATES)
POMEN = Settings("pomen", c=0.005, prior="gaussian", hidden=STATES)
SYSTEMS: dict[tuple[str, str], Callable[[Sequence[Page]], Extractor]] = {
    ("default", ""): partial(train_extractor, Settings(Records.default_trainer), DEFAULT_INNER),
    ("autoscraper", "values"): partial(autoscraper, AUTOSCRAPER_EXAMPLES),
    ("flat classifier", "leaves"): partial(train_extractor, Settings("local"), "hidden"),
    **{
        (name, level): partial(train_extractor, settings, inner)
        for level, inner in {"leaves": "hidden", "records": "records", "records and above": "regions"}.items()
        for name, settings in {"partially observed CRF": PO_CRF, "PoMEN": POMEN}.items()
    },
    ("hierarchical CRF", "all"): partial(train_extractor, Settings("crf", c=0.03), "all"),
    ("hierarchical M3N", "all"): partial(train_extractor, Settings("m3n"), "all"),
}
CUT_OUT = [key for key in SYSTEMS if key[1] in ("records", "all") or key[0] == "flat classifier"]

Split = tuple[list[tuple[str, int]], list[tuple[str, int]]]
"""The pages to train on and to test on, each as its site and its number."""


def every_page(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(site, number) for site in names for number in range(3)]


def same_site() -> list[Split]:
    return [([page], [p for p in every_page(page[:1]) if p != page]) for page in every_page(sites())]


def new_sites(folds: int, size: int) -> list[Split]:
    """Return splits that test each site once, after training on `size` others. The sizes are nested."""
    count = len(sites()) // folds
    rotations = (sites()[start:] + sites()[:start] for start in range(0, len(sites()), count))
    return [(every_page(rotation[count:][:size]), every_page(rotation[:count])) for rotation in rotations]


def run(system: tuple[str, str], cut: bool, split: Split) -> list[tuple[str, Any, Any]]:
    """Train a system, and return the site, gold records and predicted records of each test example."""

    def examples(site: str, number: int) -> list[Page]:
        return records_as_pages(pages_of(site)[number]) if cut else [pages_of(site)[number]]

    extract = SYSTEMS[system]([example for page in split[0] for example in examples(*page)])
    return [
        (page[0], scored_fields(example.records or []), scored_fields(extract(example)))
        for page in split[1]
        for example in examples(*page)
    ]


def pooled_scores(rows: Sequence[tuple[str, Any, Any]], chosen_sites: Sequence[str]) -> dict[str, Any]:
    return score_records(*zip(*(row[1:] for row in rows if row[0] in chosen_sites), strict=True))


def run_splits(pool: Any, system: tuple[str, str], splits: list[Split], cut: bool = False) -> list[Any]:
    return [row for rows in pool.map(partial(run, system, cut), splits, 1) for row in rows]


def targets() -> None:
    others = [site for site in sites() if site not in dev_sites()]
    print_row("Trained on", "Sites", "Mean F1", *SCORED, "Wholly right", "Mean of the sites' F1")
    with get_context("spawn").Pool(2) as pool:
        for title, splits in {
            "one page": same_site(),
            "the other sites": new_sites(len(sites()), len(sites())),
        }.items():
            rows = run_splits(pool, ("default", ""), splits)
            site_f1 = {site: pooled_scores(rows, [site])["mean_f1"] for site in sites()}
            for chosen_sites in (sites(), others):
                scores = pooled_scores(rows, chosen_sites)
                macro = sum(site_f1[site] for site in chosen_sites) / len(chosen_sites)
                fields = (scores["labels"][name]["f1"] for name in SCORED)
                print_row(title, len(chosen_sites), scores["mean_f1"], *fields, scores["wholly_right"], macro)
            print(", ".join(f"{site} {score:.0f}" for site, score in site_f1.items()), file=sys.stderr)


def models() -> None:
    conditions = [same_site(), *(new_sites(FOLDS, size) for size in SIZES)]
    print_row("Model", "Labelled", "One page of the site", *(f"{size} other sites" for size in SIZES))
    with get_context("spawn").Pool(2) as pool:
        for cut, systems in {False: list(SYSTEMS)[1:], True: CUT_OUT}.items():
            for system in systems:
                all_scores = (
                    pooled_scores(run_splits(pool, system, splits, cut), sites()) for splits in conditions
                )
                cells = (f"{scores['mean_f1']:.1f} / {scores['wholly_right']:.0f}" for scores in all_scores)
                name, labelled = system
                print_row(f"{name}, cut out" if cut else name, labelled, *cells)


def speed() -> None:
    """Time extraction from file to records, with a model of one site. Each round has a new process."""
    use_one_core()
    with TemporaryDirectory() as folder, get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        model = Path(folder, "a.model")
        nlpstruct.train("records", FOLDER / sites()[0] / "1.html", output=model)
        rounds = [[pool.apply(pages_a_second, (peer, model)) for peer in (False, True)] for _ in range(3)]
    ours, peer = map(median, zip(*rounds, strict=True))
    size = sum(path.stat().st_size for path in FOLDER.glob("*/*.html")) / len(every_page(sites()))
    print_row("Mean kB", "Pages/s", "autoscraper", "Ratio")
    print_row(round(size / 1000), ours, peer, ours / peer)


def pages_a_second(peer: bool, model: Path) -> float:
    extract: Callable[[Path], object]
    if peer:
        scrape = autoscraper(AUTOSCRAPER_EXAMPLES, pages_of(sites()[0])[:1])
        extract = lambda path: scrape(read_page(path))  # noqa: E731
    else:
        extract = nlpstruct.load(model).extract
    paths = sorted(FOLDER.glob("*/*.html"))
    extract(paths[0])
    start = time.perf_counter()
    for path in paths:
        extract(path)
    return len(paths) / (time.perf_counter() - start)


PARTS = {"targets": targets, "speed": speed, "models": models}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()!r}: choose from {', '.join(PARTS)}")
    sites()
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
