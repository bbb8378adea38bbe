"""Giving the columns of one or two tables the names that they are compared under."""

import re
from collections.abc import Iterable, Mapping, Sequence

from streamsim._base.checks import listed
from streamsim._inputs.names import bare
from streamsim._inputs.written import is_missing
from streamsim._tables.columns.cells import Column, Columns

from .._base.errors import InputError
from .._files.sheets import Sheet
from .._records.column_roles import pattern_of


def _key(name: str) -> str:
    return bare(name) or name


def find_column(name: object, names: Iterable[str]) -> str | None:
    """The column that a user means, whatever its letter case, spaces or punctuation."""
    found = [own for own in names if _key(own) == _key(str(name))]
    return str(name) if str(name) in found else next(iter(found), None)


def unknown_column(name: str, sheets: Sequence[Sheet]) -> InputError:
    tables = " or ".join(sheet.name for sheet in sheets)
    known = listed(dict.fromkeys(name for sheet in sheets for name in sheet.columns))
    return InputError(f"there is no column {name} in {tables}; the columns are {known}")


def unified(columns: Columns, renames: Mapping[str, str], known: dict[str, str]) -> Columns:
    """The columns under any new names, and under the `known` spelling of each, which it adds to.

    Columns that come to one name are joined, unless they merely look alike and share a row.
    """
    new_names = {find_column(old, columns): new for old, new in renames.items()}
    asked, result = set(map(_key, renames.values())), Columns()
    for given, column in columns.items():
        name = new_names.get(given, given)
        name = known.setdefault(_key(name), name)
        if name in result:
            cells = {
                row: cell for row, cell in zip(*result[name], strict=True) if not is_missing(cell)
            }
            filled = {row: cell for row, cell in zip(*column, strict=True) if not is_missing(cell)}
            if _key(name) in asked or cells.keys().isdisjoint(filled):
                cells |= {
                    r: f"{cells[r]} {cell}" if r in cells else cell for r, cell in filled.items()
                }
                column = Column(sorted(cells), [cells[row] for row in sorted(cells)])
            else:
                name = given if given not in result else f"{given} (2)"
        result[name] = column
    return result


def is_among(name: str, patterns: Sequence[str]) -> bool:
    """By a column's name, or by a pattern with a star."""
    return any(
        re.fullmatch(pattern_of(own), name, re.I) if "*" in own else _key(own) == _key(name)
        for own in patterns
    )


def spellings(names: Iterable[str]) -> dict[str, str]:
    return {_key(name): name for name in sorted(names)}
