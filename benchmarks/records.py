"""Records from shop pages: the default model's scores and speed, and the comparison of models.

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
    cut_out,
    dev_sites,
    learned,
    pages_of,
    scored,
    sites,
)
from timing import use_one_core

import nlpstruct
from nlpstruct.learning import Settings
from nlpstruct.metrics.records import score_records
from nlpstruct.tasks.records import Records
from nlpstruct.tasks.records.page import Page, read_page
from nlpstruct.tasks.records.task import DEFAULT_INNER

STATES, EXAMPLES, FOLDS, SIZES = 3, 1, 3, (3, 6, 12)
PO_CRF = Settings("crf", c=0.03, hidden=STATES)
POMEN = Settings("pomen", c=0.005, prior="gaussian", hidden=STATES)
SYSTEMS: dict[tuple[str, str], Callable[[Sequence[Page]], Extractor]] = {
    ("default", ""): partial(learned, Settings(Records.trainer), DEFAULT_INNER),
    ("autoscraper", "values"): partial(autoscraper, EXAMPLES),
    ("flat classifier", "leaves"): partial(learned, Settings("local"), "hidden"),
    **{
        (name, level): partial(learned, settings, inner)
        for level, inner in {"leaves": "hidden", "records": "records", "records and above": "regions"}.items()
        for name, settings in {"partially observed CRF": PO_CRF, "PoMEN": POMEN}.items()
    },
    ("hierarchical CRF", "all"): partial(learned, Settings("crf", c=0.03), "all"),
    ("hierarchical M3N", "all"): partial(learned, Settings("m3n"), "all"),
}
CUT_OUT = [key for key in SYSTEMS if key[1] in ("records", "all") or key[0] == "flat classifier"]

Split = tuple[list[tuple[str, int]], list[tuple[str, int]]]
"""The pages to train on and to test on, each as its site and its number."""


def every_page(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(site, number) for site in names for number in range(3)]


def same_site() -> list[Split]:
    return [([page], [p for p in every_page(page[:1]) if p != page]) for page in every_page(sites())]


def new_sites(folds: int, size: int) -> list[Split]:
    """Each site is tested once. The training sites of a smaller size are among those of a larger one."""
    count = len(sites()) // folds
    turns = (sites()[start:] + sites()[:start] for start in range(0, len(sites()), count))
    return [(every_page(turn[count:][:size]), every_page(turn[:count])) for turn in turns]


def run(system: tuple[str, str], cut: bool, split: Split) -> list[tuple[str, Any, Any]]:
    """For each test page or record: its site, its records, and those that were found."""

    def examples(site: str, number: int) -> list[Page]:
        return cut_out(pages_of(site)[number]) if cut else [pages_of(site)[number]]

    extract = SYSTEMS[system]([one for page in split[0] for one in examples(*page)])
    return [
        (page[0], scored(one.records), scored(extract(one))) for page in split[1] for one in examples(*page)
    ]


def pooled(rows: Sequence[tuple[str, Any, Any]], among: Sequence[str]) -> dict[str, Any]:
    return score_records(*zip(*(row[1:] for row in rows if row[0] in among), strict=True))


def results(pool: Any, system: tuple[str, str], splits: list[Split], cut: bool = False) -> list[Any]:
    return [row for rows in pool.map(partial(run, system, cut), splits, 1) for row in rows]


def targets() -> None:
    others = [site for site in sites() if site not in dev_sites()]
    print_row("Trained on", "Sites", "Mean F1", *SCORED, "Wholly right", "Mean of the sites' F1")
    with get_context("spawn").Pool(2) as pool:
        for title, splits in {
            "one page": same_site(),
            "the other sites": new_sites(len(sites()), len(sites())),
        }.items():
            rows = results(pool, ("default", ""), splits)
            each = {site: pooled(rows, [site])["mean_f1"] for site in sites()}
            for among in (sites(), others):
                scores, macro = pooled(rows, among), sum(each[site] for site in among) / len(among)
                fields = (scores["labels"][name]["f1"] for name in SCORED)
                print_row(title, len(among), scores["mean_f1"], *fields, scores["wholly_right"], macro)
            print(", ".join(f"{site} {score:.0f}" for site, score in each.items()), file=sys.stderr)


def models() -> None:
    conditions = [same_site(), *(new_sites(FOLDS, size) for size in SIZES)]
    print_row("Model", "RuleScopes", "One page of the site", *(f"{size} other sites" for size in SIZES))
    with get_context("spawn").Pool(2) as pool:
        for cut, systems in {False: list(SYSTEMS)[1:], True: CUT_OUT}.items():
            for system in systems:
                found = (pooled(results(pool, system, splits, cut), sites()) for splits in conditions)
                cells = (f"{scores['mean_f1']:.1f} / {scores['wholly_right']:.0f}" for scores in found)
                print_row(system[0] + ", cut out" * cut, system[1], *cells)


def speed() -> None:
    """From the file to the records, with a model of one site. Each round has its own process."""
    use_one_core()
    with TemporaryDirectory() as folder, get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        nlpstruct.train("records", FOLDER / sites()[0] / "1.html").save(model := Path(folder, "a.model"))
        rounds = [[pool.apply(pages_a_second, (peer, model)) for peer in (False, True)] for _ in range(3)]
    own, peer = map(median, zip(*rounds, strict=True))
    size = sum(path.stat().st_size for path in FOLDER.glob("*/*.html")) / len(every_page(sites()))
    print_row("Mean kB", "Pages/s", "autoscraper", "Ratio")
    print_row(round(size / 1000), own, peer, own / peer)


def pages_a_second(peer: bool, model: Path) -> float:
    if peer:
        scrape = autoscraper(EXAMPLES, pages_of(sites()[0])[:1])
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
