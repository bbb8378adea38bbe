"""CSV and TSV, as spreadsheets and people save them."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from streamsim._base.types import Floats
from streamsim._inputs.records import Part, Record
from streamsim._inputs.written import is_missing, number

from ..._base.encoding import undecodable
from ..._base.errors import InputError
from ..._records import json_message, survey
from ..._records.decoder import Decoder
from ..._records.fast_decoder import AT_ONCE, FastDecoder, numbers_in
from ..._records.options import MOST_VALUES, Reading, too_wide
from ..blocks import Block, Blocks, Entry, Reader, first_entries, sifted
from ..byte_stream import Chunks
from ..lines import ASIDE, CONTROL, lines
from .csv_dialect import (
    find_decimal,
    find_delimiter,
    find_header,
    is_aligned,
    is_one_column,
    repeated_names,
    split,
    with_tabs,
)

_MOST_LINES_IN_A_ROW = 1000
_TOTALS = {"total", "totals", "sum", "grand total", "subtotal", "average", "mean"}
_TOTAL_BYTES = set(map(str.encode, _TOTALS))


class _Rows:
    """Joins lines that a quoted cell spans, and drops those that are blank or only dashes.

    A quote that is never closed costs only its own line.
    """

    def __init__(self, delimiter: str, limit: int) -> None:
        d = re.escape(delimiter).encode()
        quoted = rb'(?>[^"]*(?:""[^"]*)*)'  # Python got possessive groups wrong until 3.11.5.
        cell = rb' *+"%s"[^%s"]*+|(?! *")[^%s]*+' % (quoted, d, d)
        self._ends_in_quotes = re.compile(rb'(?>(?:(?:%s)%s)*) *+"%s' % (cell, d, quoted)).fullmatch
        self._closes = re.compile(rb'%s" *(?:%s|$)' % (quoted, d)).match
        self._blank, self._limit = delimiter.encode() + b' \t"-\x1a', limit
        self._held: list[Entry] = []

    def of(self, blocks: Blocks, reader: Reader) -> Blocks:
        yield from sifted(blocks, self._sift)
        if last := Block.of(reader, self._joined(deque([None]))):
            yield last

    def _sift(self, block: Block) -> Block:
        text, blank = b"".join(block.raws), self._blank
        is_plain = b'"' not in text and b"`" not in text and all(x.strip(blank) for x in block.raws)
        if self._held or not is_plain:
            return Block.of(block.reader, self._joined(deque(block.entries())))
        return block

    def _joined(self, waiting: deque[Entry | None]) -> Iterator[Entry]:
        """None stands for the end of the file."""
        held = self._held
        while waiting:
            entry = waiting.popleft()
            if held and (entry is None or self._cannot_go_on(entry[1])):
                yield held[0]
                waiting.extendleft(reversed([*held[1:], entry]))
                held.clear()
            elif entry is None:
                return
            elif held:
                held.append(entry)
                if b'"' in entry[1] and not self._ends_in_quotes(b'"' + entry[1]):
                    yield held[0][0], b"\n".join(line for _, line in held)
                    held.clear()
            elif b'"' in entry[1] and self._ends_in_quotes(entry[1]):
                held.append(entry)
            elif entry[1].strip(self._blank) and not entry[1].startswith(b"```"):
                yield entry

    def _cannot_go_on(self, line: bytes) -> bool:
        return (
            len(self._held) >= _MOST_LINES_IN_A_ROW
            or sum(len(held) for _, held in self._held) > self._limit
            or (b'"' in line.replace(b'""', b"") and not self._closes(line))
        )


def of_plain_csv(decoder: Decoder) -> Decoder:
    """For a format that is read by way of CSV."""
    return replace(decoder, reading=replace(decoder.reading, delimiter=",", decimal="."))


class _Head:
    """What a table's first rows say."""

    def __init__(
        self, sample: list[Entry], delimiter: str, reading: Reading, origin: str, may_be_one: bool
    ) -> None:
        rows = [(line, split(raw, delimiter)) for line, raw in sample]
        self.names, self.start = find_header(rows, reading, origin, may_be_one)
        self.line, self.data = rows[max(self.start - 1, 0)][0], rows[self.start :]
        if repeated := repeated_names(self.names):
            raise InputError(f"{origin}, line {self.line}: two columns are named {min(repeated)!r}")
        if self.data and all(len(r) == len(self.names) + 1 and r[-1].strip() for _, r in self.data):
            self.names = ["", *self.names]  # R writes row names under no heading.
        self.least = max((j + 1 for j, name in enumerate(self.names) if name), default=0)
        whole = [row for _, row in self.data if len(row) >= self.least]
        self.columns = {
            n: [row[j] for row in whole] for j, n in enumerate(self.names[: self.least])
        }
        # Dates and version numbers must not sway the decimal mark.
        plausible = [
            j for j, n in enumerate(self.names) if not re.search(r"(?i)date|time|\bid\b|_id", n)
        ]
        self.decimal = reading.decimal or find_decimal(self.data, plausible, delimiter, origin)
        self.units = whole[0] if _starts_with_units(whole, self.decimal or ".") else None


def _starts_with_units(rows: Sequence[list[str]], decimal: str) -> bool:
    """Whether all that the first row holds is words above columns of numbers."""

    def kind(cell: str) -> str:
        if is_missing(cell):
            return "missing"
        return "word" if number(cell, decimal) is None else "number"

    filled = [column for column in zip(*rows, strict=False) if kind(column[0]) != "missing"]
    return bool(filled) and all(
        kind(first) == "word" and set(map(kind, rest)) - {"missing"} == {"number"}
        for first, *rest in filled
    )


def recognises(head: bytes) -> bool:
    return True


def read(chunks: Chunks, head: bytes, reader: Reader, decoder: Decoder) -> Blocks:
    if len(CONTROL.findall(head[:1000])) > max(1, len(head[:1000]) // 25):
        raise InputError(
            f"{reader.origin} is binary, but not Parquet, Avro or .npz; Protobuf needs a topic"
        )
    if head.startswith(b"COL ") and b"\tCOL " in head and not decoder.reading.columns:
        dittos = replace(decoder.reading, delimiter="tab", columns=("left", "right", "label"))
        decoder = replace(decoder, reading=dittos)
    return read_lines(lines(chunks, reader, decoder.reading.max_record_bytes), reader, decoder)


def read_lines(blocks: Blocks, reader: Reader, decoder: Decoder) -> Blocks:
    limit, origin = decoder.reading.max_record_bytes, reader.origin
    if decoder.reading.decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {decoder.reading.decimal!r}")
    sample, blocks = yield from first_entries(blocks, 2, lambda sample: len(_unaside(sample)) > 1)
    if not (sample := _unaside(sample)):
        return
    if len(sample[0][1]) > limit:
        raise InputError(f"{origin}, line {sample[0][0]}: {json_message.too_large(limit)}")
    if (width := 1 + max(map(sample[0][1].count, b",;\t|"))) > MOST_VALUES:
        raise InputError(f"{origin}, line {sample[0][0]}: {too_wide(width)}")
    delimiter = find_delimiter(sample, decoder.reading)
    if is_aligned(sample, decoder.reading) and not (decoder.is_raw and is_one_column(sample)):
        delimiter = "\t"
        blocks = sifted(blocks, lambda b: Block(reader, b.numbers, list(map(with_tabs, b.raws))))

    def suffices(sample: list[Entry]) -> bool:
        try:
            head = _Head(sample, delimiter, decoder.reading, origin, decoder.is_raw)
        except InputError:
            return False
        has_mark = bool(head.decimal) or delimiter == "," or decoder.is_raw
        return has_mark and survey.is_plain_from(decoder, head.columns, head.decimal or ".")

    sample, blocks = yield from first_entries(
        _Rows(delimiter, limit).of(blocks, reader), 2, suffices
    )
    if not sample:
        return
    guesses = survey.guesses_for(decoder, b"".join(raw for _, raw in sample[:2]))
    reading = replace(decoder.reading, decimal=decoder.reading.decimal or guesses.get("decimal"))
    head = _Head(sample, delimiter, reading, origin, decoder.is_raw)
    names, least, guesses["decimal"] = head.names, head.least, head.decimal
    layout = survey.for_table(
        decoder, origin, head.line, names[:least], head.columns, head.decimal or "."
    )
    layout.features.doubts_commas = not head.decimal and delimiter != ","

    def decode(raw: bytes) -> Record | str:
        if len(raw) > limit:
            return json_message.too_large(limit)
        try:
            row = split(raw, delimiter, errors="strict")
        except UnicodeDecodeError as error:
            return undecodable(error)
        if len(row) != least and (len(row) < least or any(map(str.strip, row[len(names) :]))):
            return f"wrong length: the row has {len(row)} cells, and the header {least}"
        if row[0].strip().casefold() in _TOTALS and _is_total(row, layout.roles.label):
            return "a row of totals"
        if row == head.units and (least > 1 or not decoder.is_raw):
            return "a row of units"
        return decoder.from_row(layout, row)

    reader.one = decode
    if fast := decoder.fast(layout):
        reader.many = partial(_many, fast, reader, delimiter, len(names), limit)
    header, first_line = (sample[head.start - 1][1], head.line) if head.start else (None, 0)

    reader.last_line = first_line

    def below_header(block: Block) -> Block:
        if block.numbers[0] > first_line and header not in block.raws:
            return block
        return Block.of(
            reader, (e for e in block.entries() if e[0] > first_line and e[1] != header)
        )

    yield from sifted(blocks, below_header)


def _unaside(sample: list[Entry]) -> list[Entry]:
    return [entry for entry in sample if not ASIDE.match(entry[1])]


def _many(
    fast: FastDecoder, reader: Reader, delimiter: str, width: int, limit: int, raws: list[bytes]
) -> list[Part]:
    """Rows of the right length become columns. Most often one split serves them all."""
    mark = delimiter.encode()
    text = mark.join(raws)
    fitting: Sequence[int] = range(len(raws))
    cells: Sequence[Any]
    if b'"' in text or max(map(len, raws)) > limit or {r.count(mark) for r in raws} != {width - 1}:
        rows = [split(raw, delimiter) if len(raw) <= limit else [] for raw in raws]
        fitting = [i for i, row in enumerate(rows) if len(row) == width]
        cells = [cell.encode() for i in fitting for cell in rows[i]]
    elif (table := _all_numbers(fast, raws, width) if delimiter == "," else None) is not None:
        return fast.parts(table.__getitem__, fitting, len(raws), lambda i: reader.one(raws[i]))
    else:
        cells = text.split(mark)
    if not text.isascii() and "\ufffd" in text.decode(errors="replace"):
        return list(map(reader.one, raws))

    def column(j: int) -> Any:
        numbers = numbers_in(cells[j::width]) if fast.reads_number(j) else None
        return list(map(bytes.decode, cells[j::width])) if numbers is None else numbers

    totals = [i for i, cell in enumerate(cells[::width]) if cell.strip().lower() in _TOTAL_BYTES]
    return fast.parts(column, fitting, len(raws), lambda i: reader.one(raws[i]), doubtful=totals)


def _all_numbers(fast: FastDecoder, raws: list[bytes], width: int) -> Floats | None:
    """The columns of rows that need no split. Ids, classes and times must stay as written."""
    roles, parts = fast.layout.roles, []
    if not (fast.layout.is_pair and fast.layout.features.decimal == "." and roles.time is None):
        return None
    for start in range(0, len(raws) if roles.ids == [None, None] else 0, AT_ONCE):
        if (numbers := numbers_in(raws[start : start + AT_ONCE], width)) is None:
            return None
        parts.append(numbers.reshape(-1, width).T)
    return np.hstack(parts) if parts else None


def _is_total(row: Sequence[str], label: int | None) -> bool:
    return label != 0 and any(not cell.strip() for cell in row)
