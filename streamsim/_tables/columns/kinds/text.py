"""The kind that any column may be, and the kinds of codes and of free text."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import phonenumbers
from anyascii import anyascii

from ...._base.types import Array
from ...._inputs.spelling import letters_of
from ..cells import number_of

Settings = list[Any]  # What was found out about a column. It is stored as JSON.
Samples = list[list[str]]  # Some filled cells of each source.

_MARKED = re.compile(r"(\w{1,2})([-+#]{1,2})").fullmatch  # As in A+ and C#.
_MARKS = str.maketrans({"+": "plus", "-": "minus", "#": "sharp"})
_ALPHABETS = re.compile("[\u0370-\u058f\u10a0-\u10ff]+")  # Greek, Cyrillic, Armenian and Georgian.
_NUMERALS = dict(
    zip(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], "123456789", strict=True)
)
_NUMERAL = re.compile(rf"(?ai)(?<![^\s(])({'|'.join(_NUMERALS)})(?![^\s:,.)])")
has_digit = re.compile(r"\d").search


def latin(text: str) -> str:
    """Text with other European alphabets transliterated."""
    return text if text.isascii() else _ALPHABETS.sub(lambda found: anyascii(found[0]), text)


def some_of(cells: Sequence[str]) -> list[str]:
    filled = list(filter(None, cells))
    return filled[:: 1 + len(filled) // 300]


def share(samples: Samples, holds: Callable[[str], Any]) -> float:
    """The share of the cells of which something holds."""
    cells = [cell for own in samples for cell in own]
    return sum(bool(holds(cell)) for cell in cells) / max(1, len(cells))


class Text:
    """Any text. It is compared by its words and its letters, and a number by its gap too."""

    headers: ClassVar[str] = ""  # A pattern for the words by which such a column is named.
    is_identifying: ClassVar[bool] = False  # It counts even in a table where it never agrees.
    has_fillers: ClassVar[bool] = False  # Unrelated records share a value only if it is made up.

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @classmethod
    def is_named(cls, header: str) -> bool:
        return bool(cls.headers and re.search(rf"\b({cls.headers})\b", header))

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        """Whether a column is of this kind. Its `header` is words in lower case."""
        return cls.is_named(header) or not cls.headers

    @classmethod
    def settings_for(cls, sources: list[list[str]], decimals: list[str]) -> Settings:
        """From each source's cells, and its decimal mark."""
        return []

    def clean(self, text: str, source: int) -> str:
        """One spelling for all that mean the same. Empty text is missing."""
        marked = _MARKED(text) if len(text) <= 4 else None
        return marked[1] + marked[2].translate(_MARKS) if marked else text

    def position(self, text: str) -> float:
        """Where a clean value lies on a line, or NaN. Near values are alike, and searched so."""
        return math.nan if text[:1].isalpha() else number_of(text)

    def scaled(self, positions: Array) -> Array:
        """Positions, such that equal gaps mean the same anywhere."""
        return np.asarray(np.sign(positions) * np.log1p(abs(positions)))


class Title(Text):
    """What a work or a product is called. Roman numerals count as numbers."""

    headers = r"\w*title|titel|titre|titulo|product|listing|item|headline|chapter|album"

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_several = share(samples, lambda cell: " " in cell) > 0.5
        return cls.is_named(header) and are_several

    def clean(self, text: str, source: int) -> str:
        return _NUMERAL.sub(lambda found: _NUMERALS[found[0].lower()], super().clean(text, source))


class LongText(Text):
    """Descriptions and the like."""

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return share(samples, lambda cell: len(cell) > 150) > 0.3


class Code(Text):
    """Letters and digits that are no quantity."""

    has_fillers = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return share(samples, lambda cell: has_digit(cell) and cell.count(" ") < 2) > 0.8

    def position(self, text: str) -> float:
        return math.nan


class Identifier(Code):
    """A code that is given to one thing only, such as a tax number or a DOI."""

    headers = (
        r"ssn|(soc(ial)? ?sec|tax ?(id|no|num|code)|passport|licen[cs]e|serial)\w*|vat|nino|nhs|ein"
        r"|npi|duns|lei|iban|vin|isbn|doi|pmid|orcid|ean|upc|gtin|asin|sku|mpn|barcode"
        r"|(model|part|national|member|registration) ?(no|id|num\w*)"
    )
    is_identifying = True
    _SHAPES = re.compile(r"\d{3}-\d\d-\d{4}|.*\b10\.\d{4,5}/\S+|97[89](-?\d){10}").fullmatch
    _RESOLVER = re.compile(r"(?i)^(https?://(dx\.)?doi\.org/|doi: ?)|\.0$")

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_codes = share(samples, lambda cell: has_digit(cell) and len(cell) > 4) > 0.6
        return (cls.is_named(header) and are_codes) or share(samples, cls._SHAPES) > 0.6

    def clean(self, text: str, source: int) -> str:
        return letters_of(self._RESOLVER.sub("", text)).lstrip("0")


class Email(Code):
    """An e-mail address, without any tag after a plus."""

    is_identifying = True
    _TAG = re.compile(r"(?i)^mailto:|\+[^@]{0,64}(?=@)")

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return share(samples, re.compile(r"[^@\s]+@[^@\s]+").fullmatch) > 0.6

    def clean(self, text: str, source: int) -> str:
        return self._TAG.sub("", text)


class Phone(Code):
    """A phone number, without its prefixes. Its setting is the country that most are in."""

    headers = r"\w*phone\w*|tel|tele[fp]\w+|mobile?|cell|fax|handy|movil|電話番号|电话"
    _SHAPES = re.compile(r"\+\d[-\d ().]{8,}|\(?\d{3}\)?[-./ ] ?\d{3}[-. ]\d{4}").fullmatch

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_long = share(samples, lambda cell: 6 < sum(map(str.isdigit, cell)) < 20) > 0.6
        return (cls.is_named(header) and are_long) or share(samples, cls._SHAPES) > 0.6

    @classmethod
    def settings_for(cls, sources: list[list[str]], decimals: list[str]) -> Settings:
        numbers = filter(None, (_phone(cell, None) for own in sources for cell in some_of(own)))
        codes = Counter(own.country_code or 0 for own in numbers).most_common(1)
        return [phonenumbers.region_code_for_country_code(codes[0][0] if codes else 1)]

    def clean(self, text: str, source: int) -> str:
        number = _phone(text.removesuffix(".0"), self.settings[0])
        return str(number.national_number) if number else text


def _phone(text: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    with suppress(phonenumbers.NumberParseException):
        return phonenumbers.parse(re.sub("^00", "+", text), region)
    return None
