"""The records task: from saved pages to their records."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from typing_extensions import TypedDict

from nlpstruct.batching import gc_paused
from nlpstruct.errors import InputError, UsageError
from nlpstruct.metrics import Metric
from nlpstruct.metrics.counts import Counts
from nlpstruct.metrics.records import page_counts, score_records
from nlpstruct.options import Option, TaskOptions
from nlpstruct.structures.hierarchy import MOST_FIELDS
from nlpstruct.task import FileTask, Run
from nlpstruct.validation import FILLED, Predicate, between

from .constraints import INNER
from .labelling import Labelling, tree_options
from .locating import locate
from .page import Page, all_records, page_files, read_annotated, read_page
from .values import LONGEST_TRIM, SOURCES, learn_field

logger = logging.getLogger(__name__)

DEFAULT_INNER = "all"
_MAX_WARNINGS = 20
_Trims = list[Annotated[str, Predicate("a short text", lambda text: 0 < len(text) <= LONGEST_TRIM)]]


class _Field(TypedDict):
    name: str
    source: Annotated[str, Predicate("text or a known attribute", SOURCES.__contains__)]
    before: _Trims
    after: _Trims


class _State(TypedDict):
    fields: Annotated[list[_Field], FILLED]
    inner: Literal["hidden", "records", "regions", "all"]
    wrapped: bool
    largest: Annotated[int, between(1, 1e9)]


class RecordMetric(Metric):
    """F1 over the values of each page's fields, and the share of records that are wholly right."""

    def counts(
        self, gold: Sequence[Page], system: Sequence[Page], spurious: bool = True
    ) -> dict[str, Counts]:
        return {"f1": page_counts(all_records(gold), all_records(system))}

    def scores(self, gold: Sequence[Page], system: Sequence[Page], spurious: bool = True) -> dict[str, Any]:
        return score_records(all_records(gold), all_records(system))

    def report(
        self, gold: Sequence[Page], system: Sequence[Page], spurious: bool = True, seed: int = 0
    ) -> dict[str, Any]:
        """Give no intervals, since a corpus has too few pages to resample."""
        return self.scores(gold, system)

    def details(self, gold: Sequence[Page], system: Sequence[Page]) -> dict[str, float]:
        scores = self.scores(gold, system)
        fields = {f"{name} F1": row["f1"] for name, row in scores["labels"].items()}
        return fields | {"wholly right": scores["wholly_right"]}


class Records(FileTask[Page]):
    name = "records"
    schema = _State
    default_trainer = "crf"
    default_c = 0.03
    training_options: ClassVar = {
        "inner": Option("The inner nodes that rules label: hidden (none), records, regions or all.", "NODES")
    }
    units = ("pages", "nodes")

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [Labelling(state)]

    files = staticmethod(page_files)

    @staticmethod
    def read(path: str | Path, encoding: str | None = None) -> Page:
        return read_annotated(path, encoding)

    def extract(self, path: str | Path, encoding: str | None = None) -> list[dict[str, str | None]]:
        page = read_page(path, encoding)
        with gc_paused():
            self.annotate([page], Run())
        blank = dict.fromkeys(self.labels()["fields"])
        return [{**blank, **record, "source": page.source} for record in page.records or ()]

    @classmethod
    def check_options(cls, options: TaskOptions, examples: Sequence[Page] = ()) -> None:
        if options.get("inner") not in (None, *INNER):
            raise UsageError(f"unknown `inner=` {options['inner']!r}: choose from {', '.join(INNER)}")
        if examples:
            for message in _annotation_warnings(examples, cls.build_state(examples, options)):
                logger.warning("%s", message)

    @classmethod
    def build_state(cls, examples: Sequence[Page], options: TaskOptions) -> dict[str, Any]:
        records = [record for page in examples for record in page.records or ()]
        names = list(dict.fromkeys(name for record in records for name in record))
        sources = ", ".join(page.source for page in examples[:3])
        if len(examples) > 3:
            sources += ", …"
        if len(names) > MOST_FIELDS:
            raise InputError(
                f"the records have {len(names)} fields, and the limit is {MOST_FIELDS}: {', '.join(names)}",
                sources,
            )
        learned = [learn_field(name, examples) for name in names]
        fields = [field for field in learned if field]
        wrapped = 2 * sum(len(record) == 1 for record in records) > len(records) or len(fields) == 1
        shape = tree_options(fields, wrapped)
        sizes = [
            page.tree(shape).sizes[place.nodes[-1]]
            for page in examples
            for place in locate(page, fields, shape).places
        ]
        if not records:
            raise InputError("there are no records", sources)
        if not sizes:
            example = str(records[0])[:200]
            raise InputError(f"the values are not on the page, or not together, as with {example}", sources)
        state = {"fields": fields, "inner": options.get("inner") or DEFAULT_INNER, "wrapped": wrapped}
        return state | {"largest": 4 * int(max(sizes)) + 50}

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        known = [field["name"] for field in old["fields"]]
        if options.get("inner") not in (None, old["inner"]) or any(
            f["name"] not in known for f in new["fields"]
        ):
            raise UsageError(
                f"a model that is trained further keeps its `inner=` and its fields: {', '.join(known)}"
            )
        return old | {"largest": max(old["largest"], new["largest"])}

    @staticmethod
    def is_annotated(example: Page) -> bool:
        return example.records is not None

    @staticmethod
    def erase(example: Page, run: Run) -> None:
        example.records = None

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return RecordMetric()

    @staticmethod
    def with_output(example: Page, rows: Iterable[dict[str, str]]) -> Page:
        return replace(example, records=list(rows))

    def labels(self) -> dict[str, list[str]]:
        return {"fields": [field["name"] for field in self.state["fields"]], "inner": [self.state["inner"]]}


def _annotation_warnings(pages: Sequence[Page], state: dict[str, Any]) -> Iterator[str]:
    """Yield warnings about annotated values that training cannot use."""
    fields = state["fields"]
    given = Counter(name for page in pages for record in page.records or () for name in record)
    for name in (name for name, count in given.items() if count == 1):
        for near in get_close_matches(name, [other for other in given if given[other] > 2], 1, 0.75):
            yield f"only one record has the field {name}; is it a slip for {near}?"
    for name in sorted(given.keys() - {field["name"] for field in fields}):
        example = next(
            f"{r[name]!r} on {page.source}" for page in pages for r in page.records or () if name in r
        )
        yield f"the field {name} is left out, since each of its values is not on the page, such as {example}"
    for page in pages:
        messages = locate(page, fields, tree_options(fields, state["wrapped"])).warnings
        yield from (f"{page.source}: {message}" for message in messages[:_MAX_WARNINGS])
        if more := len(messages[_MAX_WARNINGS:]):
            yield f"{page.source}: and {more:,} more such values"
