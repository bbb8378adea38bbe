"""Giving entities the ids that they had in an earlier result."""

from typing import Any

import numpy as np

from streamsim._base.checks import brief
from streamsim._base.types import Array, Ints
from streamsim._tables.entities.membership import Membership
from streamsim._tables.review.locating import UnknownId
from streamsim._window.nodes import distinct

from .._base.errors import InputError
from .._files.sheets import Sheet
from .columns import find_column
from .inputs import Inputs, column_in, id_text, objects, optional_cells


def _row(inputs: Inputs, sheet: Sheet, place: int, name: Any, source: Any) -> int | None:
    """None, if the record or its source has gone since."""
    if inputs.names and source and find_column(source, inputs.names) is None:
        return None
    try:
        return inputs.row_of(name, source)
    except UnknownId:
        return None
    except ValueError as error:
        raise InputError(f"{sheet.where(place)}: {error}") from None


class Previous:
    """The entity that each of a table's records had, if it was there."""

    def __init__(self, sheet: Sheet, inputs: Inputs) -> None:
        own_name = inputs.sources[0].id_column
        has_own = own_name and not inputs.names and find_column(own_name, sheet.columns)
        ids = sheet.cells(column_in(own_name if has_own else "id", sheet))
        entities = list(map(id_text, sheet.cells(column_in("entity", sheet))))
        whole = {name for name in entities if name.isdecimal() and name == str(int(name[:18]))}
        # Other names get numbers below zero. The lower of two numbers is the older.
        names = [name for name in dict.fromkeys(entities) if name and name not in whole]
        self._names = dict(enumerate(names, -len(names)))
        numbers = {name: n for n, name in self._names.items()} | {n: int(n) for n in whole}
        self._groups, had = Membership(max([0, *numbers.values()]) + 1), dict[int, str]()
        for place, own in enumerate(zip(ids, optional_cells("source", sheet), strict=True)):
            if not (entity := entities[place]) or (row := _row(inputs, sheet, place, *own)) is None:
                continue
            if had.setdefault(row, entity) != entity:
                raise InputError(f"{sheet.where(place)}: id {brief(own[0])} has a second entity")
        if not had:
            raise InputError(
                f"{sheet.name} shares no id with the records, so it is not their result"
            )
        for row, entity in had.items():
            self._groups.put(row, numbers[entity])
        self.numbers = np.full(inputs.table.size, -1)  # From 0, and -1 for a new record.
        self.numbers[list(had)] = distinct(had.values())[0]

    def entities(self, numbers: Ints) -> Array:
        """The id of each record's entity, of those that are now numbered from 0."""
        rows = np.argsort(numbers, kind="stable")
        groups = [own.tolist() for own in np.split(rows, np.bincount(numbers).cumsum()[:-1])]
        self._groups.regroup(groups, dict.fromkeys(range(len(rows)), 1.0))
        found: list[Any] = [self._groups.entity[row] for row in range(len(rows))]
        return (
            objects([(self._names.get(n, str(n)) for n in found)])
            if self._names
            else np.array(found)
        )
