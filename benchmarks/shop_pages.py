"""The shop pages of the records benchmarks, and the systems that are compared on them."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest

from common import WORK, corpora

from nlpstruct.learning import Settings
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
        shutil.unpack_archive(corpora() / "shop-pages" / "shop-pages.tar.xz", FOLDER, filter="data")
    return sorted(path.name for path in FOLDER.iterdir() if path.is_dir())


def dev_sites() -> list[str]:
    """Every third site. Features and settings were chosen on these alone."""
    return sites()[::3]


@cache
def pages_of(site: str) -> list[Page]:
    return Records.corpus(FOLDER / site)


def cut_out(page: Page) -> list[Page]:
    """Each record as a page of its own, with nothing of what stood around it."""
    if "cut" not in page.cache:
        tree, fields, page.cache["cut"] = (
            page.tree(TreeOptions()),
            Records.build_state([page], {})["fields"],
            [],
        )
        places = [place for place in locate(page, fields, TreeOptions()).places if place.unambiguous]
        for place in choose_record_nodes(places, describe(tree)["outer"]):
            values = {
                fields[n]["name"]: tree.value(nodes[0], fields[n]["source"])
                for n, nodes in place.fields.items()
            }
            page.cache["cut"].append(
                Page(page.source, "", [values], {TreeOptions(): tree.under(place.nodes[0])})
            )
    return page.cache["cut"]


def learned(settings: Settings, inner: str, pages: Sequence[Page]) -> Extractor:
    """With `local`, each node is classified alone."""
    task, is_flat = Records(Records.build_state(pages, {"inner": inner})), settings.trainer == "local"
    task.main_predictor.scorer = fit_step(
        task.main_predictor, pages, (), settings, local_only=is_flat
    ).scorer.quantised()

    def extract(page: Page) -> list[Record]:
        task.reannotate([blank := page.copy()], Run(inference=not is_flat))
        return blank.records

    return extract


def autoscraper(examples: int, pages: Sequence[Page]) -> Extractor:
    """Its rules from some of each page's values. It is given markup, and never an address to fetch."""
    from autoscraper import AutoScraper
    from bs4 import BeautifulSoup

    class Scraper(AutoScraper):
        @classmethod
        def _get_soup(cls, url: None = None, html: str = "", request_args: None = None) -> BeautifulSoup:
            """Its own undoes entities before parsing, and so crashes on JSON in an attribute."""
            return BeautifulSoup(unicodedata.normalize("NFKD", html), "lxml")

    scraper = Scraper()
    for page in pages:
        if (key := ("rules", examples)) not in page.cache:
            some = page.records[:: -(-len(page.records) // examples)]
            wanted = {
                name: [_any_spacing(record[name]) for record in some if name in record] for name in SCORED
            }
            (own := Scraper()).build(html=page.markup, wanted_dict=wanted)
            page.cache[key] = own.stack_list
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
            columns.append(column := [])
            for values in sorted(lists, key=len, reverse=True):
                column += (Counter(values) - Counter(column)).elements() if column else values
        # It does not group values into records, so they are paired by position.
        return [{k: v for k, v in zip(SCORED, row, strict=True) if v} for row in zip_longest(*columns)]

    return extract


def _any_spacing(value: str) -> re.Pattern[str]:
    words = map(re.escape, unicodedata.normalize("NFKD", value).split())
    return re.compile(r"[\s\ufeff]*" + r"[\s\ufeff]+".join(words))


def scored(records: list[Record]) -> list[Record]:
    """The scored fields, in the form in which autoscraper gives text."""
    plain = lambda value: unicodedata.normalize("NFKD", value).replace("\ufeff", "")  # noqa: E731
    return [{name: plain(record[name]) for name in SCORED if name in record} for record in records]
