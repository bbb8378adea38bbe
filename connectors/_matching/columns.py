"""Giving the columns of one or two tables the names that they are compared under."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from streamsim._base.checks import listed
from streamsim._base.errors import warn
from streamsim._inputs.names import bare

from .._base.errors import InputError
from .._files.sheets import Sheet
from .._records.cells import is_missing

Columns = dict[str, list[Any]]


def _key(name: str) -> str:
    return bare(name) or name


def find_column(name: str, names: Iterable[str]) -> str | None:
    """The column that a user means, whatever its letter case, spaces or punctuation."""
    found = [own for own in names if _key(own) == _key(name)]
    return name if name in found else next(iter(found), None)


def unknown_column(name: str, sheets: Sequence[Sheet]) -> InputError:
    tables = " or ".join(sheet.name for sheet in sheets)
    known = listed(dict.fromkeys(name for sheet in sheets for name in sheet.columns))
    return InputError(f"there is no column {name} in {tables}; the columns are {known}")


def _joined(first: Any, second: Any) -> Any:
    return second if is_missing(first) else first if is_missing(second) else f"{first} {second}"


def unified(columns: Columns, renames: Mapping[str, str], known: dict[str, str]) -> Columns:
    """The columns under any new names, and under the `known` spelling of each, which it adds to.

    Columns that come to one name are joined, unless they merely look alike and share a row.
    """
    new_names = {find_column(old, columns): new for old, new in renames.items()}
    asked, result = set(map(_key, renames.values())), Columns()
    for given, cells in columns.items():
        name = new_names.get(given, given)
        name = known.setdefault(_key(name), name)
        if name in result and _key(name) not in asked:
            rows = zip(result[name], cells, strict=True)
            if any(not is_missing(a) and not is_missing(b) for a, b in rows):
                name = given if given not in result else f"{given} (2)"
        result[name] = list(map(_joined, result[name], cells)) if name in result else cells
    return result


def spellings(names: Iterable[str]) -> dict[str, str]:
    return {_key(name): name for name in sorted(names)}


def say_if_few_are_shared(
    sheets: Sequence[Sheet], left: Sequence[str], right: Sequence[str]
) -> None:
    only = [
        [name for name in own if name not in other] for own, other in [(left, right), (right, left)]
    ]
    shared = len(left) - len(only[0])
    if all(only) and shared <= max(map(len, only)):
        each = (f"only {s.name} has {listed(names)}" for s, names in zip(sheets, only, strict=True))
        warn(
            f"the tables share few columns: {'; '.join(each)}. Those are compared as one text, "
            "and would match better if renamed alike"
        )
