"""CSV and TSV, as spreadsheets and people save them."""

import csv
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Sequence
from itertools import chain

from streamsim._checks import brief
from streamsim._engine import Record

from .._errors import InputError
from .._reading import Reading
from .._records import cells, wire
from .._records.decoder import Decoder
from .chunks import Chunks
from .entries import Entries, Entry, Reader
from .sampling import first_entries
from .text import ASIDE, lines

_DELIMITERS = ",;\t|"
_MOST_LINES_IN_A_ROW = 1000
_MOST_TITLE_ROWS = 30
_TOTALS = {"total", "totals", "sum", "grand total", "subtotal", "average", "mean"}

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))  # Rows have their own limit.


def _split(line: bytes, delimiter: str) -> list[str]:
    text = line.decode("utf-8", wire.WINDOWS_FALLBACK)
    if '"' not in text:
        return text.split(delimiter)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [text]


def _delimiter(sample: Sequence[Entry], reading: Reading) -> str:
    if reading.delimiter:
        given = "\t" if reading.delimiter in ("tab", "\\t") else reading.delimiter
        if len(given) != 1 or given in '"\r\n' or not given.isascii():
            raise InputError(f"--delimiter takes one character or 'tab', not {given!r}")
        return given
    if declared := re.fullmatch(rb'"?sep=([,;\t|])"?\s*', sample[0][1], re.IGNORECASE):
        return declared[1].decode()

    def fitness(delimiter: str) -> tuple[bool, int, int]:
        """A header has the delimiter too, which tells it from a decimal comma."""
        rows = [_split(line, delimiter) for _, line, _ in sample[:60]]
        width, votes = (
            Counter(len(row) for row in rows if len(row) > 1).most_common(1)[0]
            if any(len(row) > 1 for row in rows)
            else (0, 0)
        )
        return any(len(row) >= width > 0 and _is_header(row) for row in rows), votes, width

    return max(_DELIMITERS, key=fitness)


def _is_header(row: Sequence[str]) -> bool:
    names = [cell for cell in row if cell.strip()]
    numbers = sum(
        bool(re.fullmatch(r"[-+−]?[\d.,;\s]*\d(?:[eE][-+]?\d+)?", n.strip())) for n in names
    )
    counted = [n.strip() for n in names if n.strip().isdigit()]  # pandas names columns 0, 1, 2…
    is_counted = len(counted) == numbers < len(names) and counted == list(map(str, range(numbers)))
    return len(names) > 1 and (not numbers or (is_counted and numbers > 1))


def _rows(entries: Entries, delimiter: str, limit: int) -> Entries:
    """Join lines that a quoted cell spans, and drop blank ones.

    A quote that is never closed costs only its own line.
    """
    d = re.escape(delimiter).encode()
    cell = rb' *+"(?:[^"]++|"")*+"[^%s"]*+|(?! *")[^%s]*+' % (d, d)
    ends_inside_quotes = re.compile(rb'(?:(?:%s)%s)*+ *+"(?:[^"]++|"")*+' % (cell, d)).fullmatch
    closes = re.compile(rb'(?:[^"]++|"")*+" *(?:%s|$)' % d).match
    blank = delimiter.encode() + b' \t"\x1a'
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


def _header(
    rows: Sequence[tuple[int, list[str]]], reading: Reading, origin: str
) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data."""
    if reading.columns:
        return list(reading.columns), 0
    if reading.header_line:
        index = next((i for i, (line, _) in enumerate(rows) if line == reading.header_line), None)
        if index is None:
            raise InputError(f"{origin} has no header on line {reading.header_line}")
        return _names(rows[index][1]), index + 1

    widths = Counter(len(row) for _, row in rows)
    width = max(widths, key=lambda w: (widths[w], w))
    top = [row for _, row in rows[:_MOST_TITLE_ROWS]]
    found = [i for i, row in enumerate(top) if _is_header(row) and len(row) >= width - 1]
    found = found or [i for i, row in enumerate(top[:1]) if _is_header(row)]
    if not found:
        raise InputError(
            f"{origin}, line {rows[0][0]}: found no header in {brief(rows[0][1])}. Name the columns "
            "with --columns, or give --header-line or --delimiter"
        )
    # Titles and rows of groups or units name fewer distinct columns than the header does.
    distinct = {i: len({cell.strip() for cell in top[i]} - {""}) for i in found}
    index = next(i for i in found if 4 * distinct[i] >= 3 * max(distinct.values()))
    names = _names(top[index])
    if index - 1 in found and (repeated := _repeated(names)):  # "left" over "a", "right" over "a".
        group = ""
        for column, above in enumerate(_names(top[index - 1])[: len(names)]):
            group = above or group
            if names[column] in repeated:
                names[column] = f"{group}.{names[column]}"
    return names, index + 1


def _repeated(names: Sequence[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if count > 1 and name}


def _names(row: Sequence[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]


def _decimal(
    rows: Sequence[tuple[int, list[str]]], columns: Sequence[int], delimiter: str, origin: str
) -> str:
    values = [(line, row[j]) for line, row in rows[:200] for j in columns[:200] if j < len(row)]
    votes, ambiguous = cells.decimal_evidence(cell for _, cell in values)
    if votes:
        return "," if votes[","] > votes["."] else "."
    if ambiguous and ("," in ambiguous or delimiter == ";"):
        line = next(line for line, cell in values if cell == ambiguous)
        raise InputError(
            f"{origin}, line {line}: {ambiguous.strip()} could have a decimal mark or a thousands "
            "separator; say which mark is decimal with --decimal"
        )
    return "."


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
    delimiter = _delimiter(sample, reading)
    sample, entries = yield from first_entries(_rows(entries, delimiter, limit), least=2)
    rows = [(line, _split(raw, delimiter)) for line, raw, _ in sample]
    if not rows:
        return
    names, start = _header(rows, reading, origin)
    if repeated := _repeated(names):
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
    decimal = reading.decimal or _decimal(data, plausible, delimiter, origin)
    layout = decoder.for_table(origin, rows[max(start - 1, 0)][0], names[:least], columns, decimal)

    def decode(raw: bytes) -> Record | str:
        if len(raw) > limit:
            return wire.too_large(limit)
        row = _split(raw, delimiter)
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
