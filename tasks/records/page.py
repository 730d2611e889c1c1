"""`Page`, this task's example type, and reading pages and their records from files."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nlpstruct.errors import InputError
from nlpstruct.files import without_compression
from nlpstruct.formats import find_files, open_source
from nlpstruct.formats.io.feed import input_name
from nlpstruct.overwriting import check_input

from .saved import read_markup
from .tree import Tree, TreeOptions, normalise_text, tree_of

logger = logging.getLogger(__name__)

Record = dict[str, str]
_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml", ".mhtml", ".mht")


@dataclass
class Page:
    """A web page. `records` is None until they are known. `cache` is a cache that copies share."""

    source: str
    markup: str = field(repr=False)
    records: list[Record] | None = None
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)

    def tree(self, shape: TreeOptions) -> Tree:
        if shape not in self.cache:
            self.cache[shape] = tree_of(self.markup, self.source, shape)
        tree: Tree = self.cache[shape]
        return tree

    def copy(self) -> "Page":
        return replace(self)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.markup, self.records]).encode()).hexdigest()

    def __len__(self) -> int:
        """The number of nodes."""
        trees = (tree for tree in self.cache.values() if isinstance(tree, Tree))
        return len(next(trees, None) or self.tree(TreeOptions()))


def all_records(pages: Iterable[Page]) -> list[list[Record]]:
    return [page.records or [] for page in pages]


def page_files(paths: Iterable[str | Path]) -> Iterator[str | Path]:
    """Yield the given files and the pages in the given folders, skipping a browser's NAME_files folders."""
    for path in paths:
        if not Path(path).is_dir() or path == "-":
            yield from find_files([path])
            continue
        files = [
            file
            for file in map(Path, find_files([path]))
            if without_compression(file).suffix.lower() in _SUFFIXES
        ]
        asset_folders = {file.with_name(f"{without_compression(file).stem}_files") for file in files}
        if not files:
            logger.warning("%s: the folder contains no .html files", path)
        yield from (file for file in files if asset_folders.isdisjoint(file.parents))


def _records_path(page: str | Path) -> Path:
    return without_compression(Path(page)).with_suffix(".json")


def _protect_records(page: str | Path) -> None:
    """Keep an output from replacing a page's labels. Unlike an earlier output, they are a JSON array."""
    path = _records_path(page)
    if path.is_file():
        with path.open("rb") as file:
            if file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"["):
                check_input(path)


def read_page(path: str | Path, encoding: str | None = None) -> Page:
    _protect_records(path)
    return Page(input_name(path), read_markup(path, encoding))


def read_annotated(path: str | Path, encoding: str | None = None) -> Page:
    """Read a page, and its records from the .json file beside it."""
    json_path = _records_path(path)
    if json_path == Path(path):
        raise InputError(
            "name the page; its records are read from the .json file beside it", input_name(path)
        )
    if not json_path.is_file():
        raise InputError(
            f"its records should be in {json_path.name} beside it, which is missing", input_name(path)
        )
    source = open_source(json_path)
    try:
        rows = json.loads(source.text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", source.name, error.lineno) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply", source.name) from None
    if not isinstance(rows, list):
        raise InputError('expected a list of records, as in [{"name": "Lamp", "price": "$9"}]', source.name)
    page = read_page(path, encoding)
    page.records = []
    for number, row in enumerate(rows, 1):
        try:
            if record := record_of(row):
                page.records.append(record)
        except ValueError as error:
            raise InputError(f"record {number}: {error}", source.name) from None
    return page


def record_of(row: Any) -> Record:
    """Validate a record from JSON, and return it without its empty fields."""
    if not isinstance(row, dict):
        raise ValueError("expected an object, with a value for each field")
    for name, value in row.items():
        if name == "source":
            raise ValueError(f"a field cannot be called {name!r}, which names the page")
        if not name.strip() or not name.isprintable():
            raise ValueError(f"a field cannot be called {name!r}")
        if not isinstance(value, str | None):
            raise ValueError(f"{name} should be one text or number, written as on the page")
    return {name: normalise_text(value) for name, value in row.items() if value and normalise_text(value)}
