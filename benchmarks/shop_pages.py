"""The shop pages of the records benchmarks, and the systems that are compared on them."""

import math
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest

from common import QUICK, WORK

from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.learning import Settings
from nlpstruct.options import TaskOptions
from nlpstruct.task import Run
from nlpstruct.tasks.records import Records
from nlpstruct.tasks.records.constraints import choose_record_nodes
from nlpstruct.tasks.records.description import describe
from nlpstruct.tasks.records.locating import locate
from nlpstruct.tasks.records.page import Page, Record
from nlpstruct.tasks.records.tree import TreeOptions
from nlpstruct.training.fitting import fit_step

FOLDER = WORK / "shop-pages"
SCORED = ("name", "price", "image")
Extractor = Callable[[Page], list[Record]]


@cache
def sites() -> list[str]:
    if not FOLDER.exists():
        shutil.unpack_archive(corpora_folder() / "shop-pages" / "shop-pages.tar.xz", FOLDER, filter="data")
    return sorted(path.name for path in FOLDER.iterdir() if path.is_dir())


def tuning_sites() -> list[str]:
    """Return every third site. Features and settings were chosen only on these."""
    return sites()[::3][: 2 if QUICK else None]


def test_sites() -> list[str]:
    return [site for site in sites() if site not in sites()[::3]][: 2 if QUICK else None]


@cache
def pages_of(site: str) -> list[Page]:
    return list(Records.corpus_reader().read(FOLDER / site))


def records_as_pages(page: Page) -> list[Page]:
    """Return each record as a separate page, without its context."""
    if "cut" not in page.cache:
        tree = page.tree(TreeOptions())
        fields = Records.build_state([page], TaskOptions())["fields"]
        page.cache["cut"] = []
        places = [place for place in locate(page, fields, TreeOptions()).places if place.unambiguous]
        for place in choose_record_nodes(places, describe(tree)["outer"]):
            values = {
                fields[n]["name"]: tree.value(nodes[0], fields[n]["source"])
                for n, nodes in place.fields.items()
            }
            page.cache["cut"].append(
                Page(page.source, "", [values], {TreeOptions(): tree.under(place.nodes[0])})
            )
    return list(page.cache["cut"])


def train_extractor(
    settings: Settings, inner: str, pages: Sequence[Page], features: Sequence[str] = ()
) -> Extractor:
    """Train an extractor. With the trainer `local`, it classifies each node independently."""
    task = Records(Records.build_state(pages, TaskOptions({"inner": inner})))
    is_flat = settings.trainer == "local"
    outcome = fit_step(task.main_predictor, pages, (), settings, features=features, local_only=is_flat)
    task.main_predictor.scorer = outcome.scorer.quantised()

    def extract(page: Page) -> list[Record]:
        copy = page.copy()
        task.reannotate([copy], Run(inference=not is_flat))
        return copy.records or []

    return extract


def autoscraper(examples: int, pages: Sequence[Page]) -> Extractor:
    """Train AutoScraper on `examples` records of each page. It gets markup, never an address to fetch."""
    from autoscraper import AutoScraper
    from bs4 import BeautifulSoup

    class Scraper(AutoScraper):  # type: ignore[misc]
        @classmethod
        def _get_soup(cls, url: None = None, html: str = "", request_args: None = None) -> BeautifulSoup:
            """Parse without first unescaping entities, which crashes on JSON in an attribute."""
            return BeautifulSoup(unicodedata.normalize("NFKD", html), "lxml")

    scraper = Scraper()
    for page in pages:
        key = "rules", examples
        if key not in page.cache:
            records = page.records or []
            sample = records[:: math.ceil(len(records) / examples)]
            wanted = {
                name: [_any_spacing(record[name]) for record in sample if name in record] for name in SCORED
            }
            page_scraper = Scraper()
            page_scraper.build(html=page.markup, wanted_dict=wanted)
            page.cache[key] = page_scraper.stack_list
        scraper.stack_list += page.cache[key]

    def extract(page: Page) -> list[Record]:
        if "soup" not in page.cache:
            page.cache["soup"] = scraper._get_soup(html=page.markup)
        by_rule = scraper.get_result_similar(soup=page.cache["soup"], grouped=True, unique=False)
        columns = []
        for name in SCORED:
            lists = [
                by_rule.get(rule["stack_id"], []) for rule in scraper.stack_list if rule["alias"] == name
            ]
            # Several rules may find one element, so a value counts as often as any one rule gives it.
            column: list[str] = []
            for values in sorted(lists, key=len, reverse=True):
                column += (Counter(values) - Counter(column)).elements() if column else values
            columns.append(column)
        # AutoScraper does not group values into records, so they are paired by position.
        return [{k: v for k, v in zip(SCORED, row, strict=True) if v} for row in zip_longest(*columns)]

    return extract


def _any_spacing(value: str) -> re.Pattern[str]:
    words = map(re.escape, unicodedata.normalize("NFKD", value).split())
    return re.compile(r"[\s\ufeff]*" + r"[\s\ufeff]+".join(words))


def scored_fields(records: list[Record]) -> list[Record]:
    """Keep only the scored fields, and normalise their text as AutoScraper does."""

    def normalise(value: str) -> str:
        return unicodedata.normalize("NFKD", value).replace("\ufeff", "")

    return [{name: normalise(record[name]) for name in SCORED if name in record} for record in records]
