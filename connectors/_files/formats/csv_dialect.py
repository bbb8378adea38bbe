"""Working out how a table was saved: its delimiter, its header and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from streamsim._base.checks import brief
from streamsim._inputs import written

from ..._base.errors import InputError
from ..._records import cells
from ..._records.column_roles import position_of
from ..._records.options import Reading
from ..blocks import Entry

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_WORD = re.compile(rb'"[^"]*"|\S+')


csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))  # Rows have their own limit.


def split(line: bytes, delimiter: str, errors: str = "replace") -> list[str]:
    """A row's cells. Only a sample may have bytes replaced."""
    text = line.decode(errors=errors)
    if '"' not in text:
        return text.split(delimiter)
    try:
        is_spaced = text.startswith(' "') or bool(re.search(f'{re.escape(delimiter)} +"', text))
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=is_spaced))
    except csv.Error:
        return [text]


def csv_line(row: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(row)
    return text.getvalue().encode("utf-8", "surrogateescape")


def is_aligned(sample: Sequence[Entry], reading: Reading) -> bool:
    """Whether only runs of spaces divide the columns."""
    if reading.delimiter:
        return reading.delimiter == "space"
    delimiter = find_delimiter(sample, reading).encode()
    widths = Counter(len(_WORD.findall(line)) for _, line in sample[:60] if delimiter not in line)
    width, votes = widths.most_common(1)[0] if widths else (0, 0)
    return width > 1 and 4 * votes >= 3 * len(sample[:60]) and delimiter not in sample[0][1]


def is_one_column(sample: Sequence[Entry]) -> bool:
    """Whether words that line up are more likely one column of names, under its heading."""
    heading, *rows = (line.strip() for _, line in sample[:60])
    return b" " not in heading or not any(re.search(rb"\d|  ", line) for line in rows)


def with_tabs(line: bytes) -> bytes:
    return b"\t".join(_WORD.findall(line.removeprefix(b"#")))


def find_delimiter(sample: Sequence[Entry], reading: Reading) -> str:
    if reading.delimiter:
        given = "\t" if reading.delimiter in ("tab", "\\t", "space") else reading.delimiter
        if len(given) != 1 or given in '"\r\n' or not given.isascii():
            raise InputError(f"--delimiter takes one character, 'tab' or 'space', not {given!r}")
        return given
    if declared := re.fullmatch(rb'"?sep=([,;\t|])"?\s*', sample[0][1], re.IGNORECASE):
        return declared[1].decode()

    def fitness(delimiter: str) -> tuple[bool, int, int]:
        """A header has the delimiter too, which tells it from a decimal comma."""
        rows = [split(line, delimiter) for _, line in sample[:60]]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, votes = widths.most_common(1)[0] if widths else (0, 0)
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


def find_header(
    rows: Sequence[tuple[int, list[str]]], reading: Reading, origin: str, may_be_one: bool
) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data. There `may_be_one` column."""
    if reading.columns:
        return list(reading.columns), 0
    if reading.header_line:
        index = next((i for i, (line, _) in enumerate(rows) if line == reading.header_line), None)
        if index is None:
            raise InputError(f"{origin} has no header on line {reading.header_line}")
        return _names(rows[index][1]), index + 1

    widths = Counter(len(row) for _, row in rows)
    width = max(widths, key=lambda w: (widths[w], w))
    if may_be_one and width == len(rows[0][1]) == 1:
        return _names(rows[0][1]), 1
    top = [row for _, row in rows[:_MOST_TITLE_ROWS]]
    found = [i for i, row in enumerate(top) if _is_header(row) and len(row) >= width - 1]
    found = found or [i for i, row in enumerate(top[:1]) if _is_header(row)]
    if not found and position_of(reading.target, width) is not None:
        return [f"x{j}" for j in range(1, width + 1)], 0
    if not found:
        raise InputError(
            f"{origin}, line {rows[0][0]}: found no header in {brief(rows[0][1])}. "
            "Name the columns with --columns, or the class by its place with --target last, or "
            "give --header-line or --delimiter"
        )
    # Titles and rows of groups or units name fewer distinct columns than the header does.
    distinct = {i: min(width, len({cell.strip() for cell in top[i]} - {""})) for i in found}
    index = next(i for i in found if 4 * distinct[i] >= 3 * max(distinct.values()))
    names = _names(top[index])
    repeated = repeated_names(names)
    if repeated and index - 1 in found:  # "left" above "a", and "right" above another "a".
        group = ""
        for column, above in enumerate(_names(top[index - 1])[: len(names)]):
            group = above or group
            if names[column] in repeated:
                names[column] = f"{group}.{names[column]}"
    return names, index + 1


def repeated_names(names: Sequence[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if count > 1 and name}


def _names(row: Sequence[str]) -> list[str]:
    first = re.sub(r"^\s*# ?(?=\w)", "", row[0])  # As np.savetxt starts a header.
    return list(map(cells.tidy, [first, *row[1:]]))


def find_decimal(
    rows: Sequence[tuple[int, list[str]]], columns: Sequence[int], delimiter: str, origin: str
) -> str | None:
    """None if no cell shows one."""
    values = [(line, row[j]) for line, row in rows[:200] for j in columns[:200] if j < len(row)]
    votes, ambiguous = written.decimal_evidence(cell for _, cell in values)
    if votes:
        return "," if votes[","] > votes["."] else "."
    if ambiguous and ("," in ambiguous or delimiter == ";"):
        line = next(line for line, cell in values if cell == ambiguous)
        raise InputError(
            f"{origin}, line {line}: {ambiguous.strip()} could have a decimal mark or a thousands "
            "separator; say which mark is decimal with --decimal"
        )
    return None
