"""The kinds of numbers and of times, which are compared by their gap."""

import re

from ...._base.types import Array
from ...._inputs import written
from ..cells import number_of, text_of
from . import dates
from .text import Samples, Settings, Text, has_digit, share, some_of


class Number(Text):
    """Quantities, with any currency, unit or separator. Its settings are each source's marks."""

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        kind = cls(Number.settings_for(samples, ["."] * len(samples)))
        numbers = [kind._number(cell, n) for n, cells in enumerate(samples) for cell in cells]
        has_codes = share(samples, written.CODE.fullmatch) > 0
        return not has_codes and 2 * numbers.count(None) <= len(numbers)

    @classmethod
    def settings_for(cls, sources: list[list[str]], decimals: list[str]) -> Settings:
        settings = Settings()
        for cells, given in zip(map(some_of, sources), decimals, strict=True):
            votes = written.decimal_evidence(cells)[0]
            settings.append([max(given + ".,", key=votes.__getitem__), written.unit_of(cells)])
        return settings

    def _number(self, text: str, source: int) -> float | None:
        decimal, unit = self.settings[source]
        number = written.number(text.removesuffix(unit), decimal)
        return number if number == number else None  # Nan is a name.

    def clean(self, text: str, source: int) -> str:
        return text if (number := self._number(text, source)) is None else text_of(number)


class Amount(Number):
    """Money."""

    headers = r"\w*(price|amount|cost|total)|fee|salary|balance|preis|betrag|prix|montant|precio"
    has_fillers = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        has_currency = share(samples, re.compile("[$€£¥₹]").search) > 0.5
        return (cls.is_named(header) or has_currency) and super().recognises(header, samples)


class Coordinate(Number):
    """A latitude or a longitude, in degrees."""

    headers = r"lat|latitude|lng|lon|long|longitude"

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_degrees = share(samples, lambda cell: abs(number_of(cell.replace(",", "."))) <= 360)
        return cls.is_named(header) and are_degrees > 0.8

    def clean(self, text: str, source: int) -> str:
        """Zero is what a failed geocoder gives."""
        return "" if self._number(text, source) == 0 else super().clean(text, source)

    def scaled(self, positions: Array) -> Array:
        return positions


class Date(Text):
    """Days, however they are spelled. Its settings say whether each source has the month first."""

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return share(samples, dates.looks_like_one) > 0.5 and bool(dates.months_first(samples))

    @classmethod
    def settings_for(cls, sources: list[list[str]], decimals: list[str]) -> Settings:
        found = dates.months_first(sources) if any(map(dates.looks_like_one, _all(sources))) else []
        return found or [False] * len(sources)

    def clean(self, text: str, source: int) -> str:
        return str(dates.date_of(text, self.settings[source]) or text)

    def position(self, text: str) -> float:
        return dates.day_number(text)

    def scaled(self, positions: Array) -> Array:
        return positions


def _all(sources: list[list[str]]) -> list[str]:
    return [cell for cells in sources for cell in some_of(cells)]


class BirthDate(Date):
    """When someone was born: the date, or its year, month or day."""

    headers = r"\w*birth\w*|born|dob|yob|geb\w*|naissance|nacimiento|nascita|生年月日"
    is_identifying = has_fillers = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return cls.is_named(header) and share(samples, has_digit) > 0.8

    def clean(self, text: str, source: int) -> str:
        return text_of(part) if (part := number_of(text)) < 1e4 else super().clean(text, source)


class Timestamp(Date):
    """Instants, as seconds since the epoch. Where a source has only days, all are taken as days."""

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_timed = all(share([own], dates.has_time) > 0.5 for own in samples if own)
        return are_timed and super().recognises(header, samples)

    def clean(self, text: str, source: int) -> str:
        seconds = dates.seconds_of(text, self.settings[source])
        return text if seconds is None else text_of(seconds)

    def position(self, text: str) -> float:
        return number_of(text)

    def scaled(self, positions: Array) -> Array:
        """In days."""
        return positions / 86_400
