"""CSV and TSV, as spreadsheets and people save them."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import chain

from streamsim._engine import Record

from .._errors import InputError
from .._records import wire
from .._records.decoder import Decoder
from .chunks import Chunks
from .dialect import find_decimal, find_delimiter, find_header, repeated_names, split
from .entries import Entries, Entry, Reader
from .sampling import first_entries
from .text import ASIDE, lines

_MOST_LINES_IN_A_ROW = 1000
_TOTALS = {"total", "totals", "sum", "grand total", "subtotal", "average", "mean"}


def _rows(entries: Entries, delimiter: str, limit: int) -> Entries:
    """Join lines that a quoted cell spans, and drop those that are blank or only dashes.

    A quote that is never closed costs only its own line.
    """
    d = re.escape(delimiter).encode()
    cell = rb' *+"(?:[^"]++|"")*+"[^%s"]*+|(?! *")[^%s]*+' % (d, d)
    ends_inside_quotes = re.compile(rb'(?:(?:%s)%s)*+ *+"(?:[^"]++|"")*+' % (cell, d)).fullmatch
    closes = re.compile(rb'(?:[^"]++|"")*+" *(?:%s|$)' % d).match
    blank = delimiter.encode() + b' \t"-\x1a'
    held: list[Entry] = []
    again: deque[Entry | None] = deque()
    for new in chain(entries, [None]):
        again.append(new)
        while again:
            entry = again.popleft()
            if entry is not None and not entry:
                yield entry
            elif held:
                too_long = len(held) >= _MOST_LINES_IN_A_ROW or sum(len(h[1]) for h in held) > limit
                if (
                    entry is None
                    or too_long
                    or (b'"' in entry[1].replace(b'""', b"") and not closes(entry[1]))
                ):
                    yield held[0]
                    again.extendleft(reversed([*held[1:], entry]))
                    held = []
                    continue
                held.append(entry)
                if b'"' in entry[1] and not ends_inside_quotes(b'"' + entry[1]):
                    yield held[0][0], b"\n".join(line for _, line, _ in held), entry[2]
                    held = []
            elif entry is None:
                return
            elif b'"' in entry[1] and ends_inside_quotes(entry[1]):
                held = [entry]
            elif entry[1].strip(blank) and not entry[1].startswith(b"```"):
                yield entry


def read(chunks: Chunks, reader: Reader, decoder: Decoder) -> Entries:
    reading, origin = decoder.reading, reader.origin
    limit = reading.max_record_bytes
    if reading.decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {reading.decimal!r}")
    sample, entries = yield from first_entries(lines(chunks, reader, limit), least=2)
    sample = [entry for entry in sample if not ASIDE.match(entry[1])]
    if not sample:
        return
    if len(sample[0][1]) > limit:
        raise InputError(f"{origin}, line {sample[0][0]}: {wire.too_large(limit)}")
    delimiter = find_delimiter(sample, reading)
    sample, entries = yield from first_entries(_rows(entries, delimiter, limit), least=2)
    rows = [(line, split(raw, delimiter)) for line, raw, _ in sample]
    if not rows:
        return
    names, start = find_header(rows, reading, origin)
    if repeated := repeated_names(names):
        raise InputError(
            f"{origin}, line {rows[max(start - 1, 0)][0]}: two columns are named {min(repeated)!r}"
        )
    data = rows[start:]
    if data and all(len(row) == len(names) + 1 and row[-1].strip() for _, row in data):
        names = ["", *names]  # R writes row names under no heading.
    least = max(j + 1 for j, name in enumerate(names) if name) if any(names) else 0
    columns = {
        n: [row[j] for _, row in data if len(row) >= least] for j, n in enumerate(names[:least])
    }
    # Dates and version numbers must not sway the decimal mark.
    plausible = [
        j for j, name in enumerate(names) if not re.search(r"(?i)date|time|\bid\b|_id", name)
    ]
    decimal = reading.decimal or find_decimal(data, plausible, delimiter, origin)
    layout = decoder.for_table(origin, rows[max(start - 1, 0)][0], names[:least], columns, decimal)

    def decode(raw: bytes) -> Record | str:
        if len(raw) > limit:
            return wire.too_large(limit)
        row = split(raw, delimiter)
        if len(row) != least and (len(row) < least or any(map(str.strip, row[len(names) :]))):
            return f"wrong length: the row has {len(row)} cells, and the header {least}"
        if row[0].strip().casefold() in _TOTALS and _is_total(row, layout.roles.label):
            return "a row of totals"
        return decoder.from_row(layout, row)

    reader.decode = decode
    header, first_line = sample[start - 1][1] if start else None, rows[start - 1][0] if start else 0
    for entry in entries:
        if not entry or (entry[0] > first_line and entry[1] != header):
            yield entry


def _is_total(row: Sequence[str], label: int | None) -> bool:
    return label != 0 and any(not cell.strip() for cell in row)
