"""Completing the events of consecutive sentences with their documents, keys and speakers."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from nlpstruct.semantics.keys import Key, KeyMemory, usual_name
from nlpstruct.semantics.names import Name
from nlpstruct.semantics.rows import EVENT_COLUMNS, PLACE_COLUMNS, Draft, Event, EventOptions, Row
from nlpstruct.semantics.speakers import NOBODY, QuotationReader, Quoted

logger = logging.getLogger(__name__)

_EMPTY_ROW = dict.fromkeys(EVENT_COLUMNS, "")


class EventTable:
    """Turns drafts into rows, in order. A sentence waits while its quotation's speaker may yet be named.

    Args:
        are_counted: whether the rows are for counts, which take each sentence once, and only what happened.
    """

    def __init__(self, options: EventOptions, are_counted: bool = False) -> None:
        self._options, self._are_counted = options, are_counted
        self._statuses = options.statuses(are_counted)
        self._keys, self._quotations = KeyMemory(options.aliases), QuotationReader()
        self._waiting: deque[tuple[Row, list[Event], list[Quoted]]] = deque()
        self._quoted: list[Quoted] = []
        self._source: str | None = None
        self._document: str | int | None = None
        self._documents = self._sentences = 0
        self._labels: set[str] = set()
        self._left_out: Counter[str] = Counter()

    def add(self, drafts: Iterable[Draft]) -> Iterator[list[Row]]:
        """Yield the rows of each sentence that is now complete."""
        for draft in drafts:
            is_best = (draft.rank or 1) == 1
            if is_best:
                self._read(draft)
            self._labels |= draft.labels
            place = (draft.source, self._document, draft.id or str(self._sentences))
            events = map(self._resolved, draft.events if is_best or not self._are_counted else ())
            cells = dict(zip(PLACE_COLUMNS, place, strict=True)) | draft.cells
            self._waiting.append((cells, list(events), self._quoted))
            yield from self._complete()

    def close(self) -> Iterator[list[Row]]:
        """Yield the rows of the last sentences, and say what was left out."""
        self._quotations.close()
        yield from self._complete()
        if self._sentences:
            self._options.pattern.explain_no_match(self._labels)
        if self._left_out and not self._options.status:
            counts = ", ".join(f"{count:,} {status}" for status, count in self._left_out.most_common())
            message = 'events left out, as they are no facts: %s (%s); `status="all"` takes them'
            logger.warning(message, f"{self._left_out.total():,}", counts)

    def _read(self, draft: Draft) -> None:
        is_new_source = draft.source != self._source or not self._sentences
        has_new_id = draft.document not in (None, self._document)
        if is_new_source or has_new_id or draft.new_document or draft.new_text:
            self._documents = 0 if is_new_source else self._documents + 1
            self._document = self._documents if draft.document is None else draft.document
            self._source, self._sentences = draft.source, 0
            self._keys.begin_document()
            self._quotations.close()
        self._sentences += 1
        self._keys.remember(draft.nouns)
        speakers = {word: self._keys.resolve(key) for word, key in draft.utterers.items()}
        self._quoted = self._quotations.read(
            draft.size, draft.marks, speakers, draft.new_paragraph, draft.ends_in_colon
        )

    def _resolved(self, event: Event) -> Event:
        resolve = self._keys.resolve
        return event._replace(
            keys={column: resolve(key) for column, key in event.keys.items()},
            reporter=event.reporter and resolve(event.reporter),
            unmatched=[(heads, list(map(resolve, keys))) for heads, keys in event.unmatched],
        )

    def _complete(self) -> Iterator[list[Row]]:
        while self._waiting:
            if any(q.is_open and not q.is_certain for _, q in self._waiting[0][2]):
                return
            place, events, quoted = self._waiting.popleft()
            rows = (self._row(event, quoted) for event in events)
            yield [place | row for row in rows if row]

    def _row(self, event: Event, quoted: list[Quoted]) -> Row | None:
        quotation = next((quotation for words, quotation in quoted if event.predicate in words), None)

        def identified(key: Key) -> Key:
            """A quoted "I" is the speaker."""
            is_speaker = (
                key.text == "I" and quotation and quotation.speaker.text not in ("", "he", "she", "they")
            )
            return quotation.speaker if quotation and is_speaker else key

        for heads, keys in event.unmatched:
            if not any(self._matches(head, identified(key)) for head in heads for key in keys):
                return None
        row = _EMPTY_ROW | event.cells
        speaker = event.reporter
        if quotation and speaker in (None, NOBODY):
            speaker = quotation.speaker
        if speaker:
            row["speaker"] = identified(speaker).text
            if row["status"] == "asserted":
                row["status"] = "reported"
        if row["status"] not in self._statuses:
            self._left_out[row["status"]] += 1
            return None
        for column, key in event.keys.items():
            row[f"{column}_key"], row[f"{column}_entity"] = identified(key)[:2]
        return row

    def _matches(self, head: str, key: Key) -> bool:
        """A pattern's word matches a key that is the same, or is a fuller form of the same name."""
        text = self._keys.alias(usual_name(head.replace("_", " ")))
        if key.name and text.lower() != key.text.lower():
            name = Name.of(text.upper(), key.name.label)
            return len(name.words) <= len(key.name.words) and name.is_variant_of(key.name)
        return text.lower() == key.text.lower()
