"""A survey of a file's first rows, which decides how the file is read."""

import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from streamsim._base.checks import brief
from streamsim._inputs.vectors import ELIDED, is_elided, whole_item

from .._base.errors import InputError
from . import json_message
from .column_roles import Expect, Sample
from .decoder import Decoder
from .row_reader import Layout
from .text_use import TextUse, is_prose


def guesses_for(decoder: Decoder, start: bytes) -> dict[str, Any]:
    """What was guessed about this file before, unless it starts otherwise now."""
    if decoder.guesses.get("start") != zlib.crc32(start):
        decoder.guesses.clear()
        decoder.guesses["start"] = zlib.crc32(start)
    return decoder.guesses


def is_plain_from(decoder: Decoder, sample: Sample, decimal: str = ".") -> bool:
    """Whether a few rows say as much as many would."""
    if decoder.is_raw:  # It guesses nothing.
        return True
    try:
        layout = Layout(list(sample), decoder.reading, decoder.expect, sample, decimal)
    except ValueError:
        return not decoder.surveys
    return layout.is_plain_from(sample)


def _surveyed(
    decoder: Decoder, columns: Sequence[str], sample: Sample, decimal: str = "."
) -> Layout:
    """A file's layout. Its first rows may settle whether text is kept."""
    text = decoder.text
    if any(isinstance(own[0], str) and is_elided(own[0]) for own in sample.values() if own):
        raise ValueError(ELIDED)
    layout = decoder.layout(columns, decoder.expect, sample, decimal)
    if text.keeps is None and any(sample.values()) and layout.roles.sides:
        wholes = _whole_cells(layout, columns, sample)
        are_vectors = 2 * sum(isinstance(whole_item(c), list) for c in wholes) > len(wholes)
        prose = [cell for cell in wholes if whole_item(cell) is None]
        worded = layout.leaves_text or (not decoder.reading.tables and is_prose(prose))
        takes = layout.is_pair or decoder.expect is Expect.CATALOGUE
        text.keeps = bool(takes and worded and not are_vectors)
        return _surveyed(decoder, columns, sample, decimal)
    return layout


def for_table(
    decoder: Decoder, origin: str, line: int, columns: Sequence[str], sample: Sample, decimal: str
) -> Layout:
    """A file's layout, announced. Raises InputError if no row could be used."""
    try:
        layout = _surveyed(decoder, columns, sample, decimal)
        _check(decoder, layout, columns, sample)
    except ValueError as error:
        raise InputError(f"{origin}, line {line}: {error}") from None
    if decoder.labels == "ignored":
        layout.roles.label = None
    decoder.announce(layout, origin)
    return layout


def for_items(decoder: Decoder, origin: str) -> Decoder:
    """A decoder for a file whose format holds labelled items."""
    reading = replace(decoder.reading, target="label")
    return replace(decoder, reading=reading, expect=Expect.ITEMS, text=TextUse(), origin=origin)


def sample_of(decoder: Decoder, values: Iterable[Any]) -> Sample:
    sample: dict[str, list[Any]] = {}
    for value in values:
        with suppress(ValueError):
            while decoder.is_envelope(tuple(value := decoder.as_columns(value))):
                value = json_message.unwrap(value, decoder.reading)
            for key, cell in value.items():
                sample.setdefault(key, []).append(cell)
    return sample


def for_objects(decoder: Decoder, origin: str, values: Iterable[Any]) -> Decoder:
    """A decoder for one file, which has seen its first values."""
    if not decoder.surveys:
        return decoder
    sample = sample_of(decoder, values)
    most = max(map(len, sample.values()), default=0)
    usual = [key for key, cells_ in sample.items() if 10 * len(cells_) >= most]
    own = replace(decoder, origin=origin, sample=sample)
    try:
        layout = _surveyed(decoder, usual, sample)
    except ValueError:  # Each record will be rejected with the reason.
        return own
    if own.expect is Expect.ANYTHING:
        own.expect = Expect.PAIRS if layout.is_pair else Expect.ITEMS
    try:
        _check_features(decoder, layout, usual, sample)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None
    decoder.announce(layout, origin)
    return own


def _check(decoder: Decoder, layout: Layout, columns: Sequence[str], sample: Sample) -> None:
    _check_features(decoder, layout, columns, sample)
    if decoder.reading.time and layout.roles.time is None:
        raise ValueError(f"--time {decoder.reading.time} is not among {brief(list(columns))}")
    if decoder.reading.join_on and layout.roles.key is None and layout.roles.label is None:
        raise ValueError(f"--join-on {decoder.reading.join_on} is not among {brief(list(columns))}")
    if layout.roles.label is None and decoder.labels == "needed" and not layout.roles.ranks:
        flag = "--label" if layout.is_pair else "--target"
        if named := decoder.reading.target or decoder.reading.label:
            raise ValueError(f"{flag} {named} is not among {brief(list(columns))}")
        if likely := [name for name in layout.unused if len(set(sample.get(name, ())) - {""}) == 2]:
            raise ValueError(f"no column is named as a label; is it {flag} {likely[-1]!r}?")


def _check_features(
    decoder: Decoder, layout: Layout, columns: Sequence[str], sample: Sample
) -> None:
    has_features = layout.features.used or decoder.reading.tables
    if has_features or not (layout.roles.sides and any(sample.values())):
        return
    wholes = _whole_cells(layout, columns, sample)
    if any(decoder.text.keeps or isinstance(whole_item(cell), list) for cell in wholes):
        return
    if all(isinstance(side, int) for side in layout.roles.sides) and len(sample[columns[0]]) < 3:
        return  # Too little to tell a file of text from a bad record.
    raise ValueError(
        "no column holds numbers. Give pairs of ids their items with --items, encode "
        "categories with --categorical, or compare pairs as text with --learner matcher"
    )


def _whole_cells(layout: Layout, columns: Sequence[str], sample: Sample) -> list[Any]:
    sides = (side for side in layout.roles.sides if isinstance(side, int))
    return [cell for side in sides for cell in sample.get(columns[side], ())]
