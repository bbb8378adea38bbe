"""Kinds of column. Each recognises its columns and cleans their cells, and the scorer knows it.

To add one, write a subclass of `Text` and name it in `KINDS`.
"""

import re
from collections.abc import Mapping

from ...._base.checks import brief, listed
from ...._inputs.mixed_items import folded
from . import names, quantities, text
from .text import Text, latin, some_of

# The first that recognises a column is its kind.
KINDS: dict[str, type[Text]] = {
    "email": text.Email,
    "phone": text.Phone,
    "identifier": text.Identifier,
    "birth-date": quantities.BirthDate,
    "timestamp": quantities.Timestamp,
    "date": quantities.Date,
    "coordinate": quantities.Coordinate,
    "sex": names.Sex,
    "place": names.Place,
    "amount": quantities.Amount,
    "number": quantities.Number,
    "address": names.Address,
    "organisation": names.Organisation,
    "authors": names.Authors,
    "given-name": names.GivenName,
    "surname": names.Surname,
    "person": names.Person,
    "name": names.Name,
    "title": text.Title,
    "long-text": text.LongText,
    "code": text.Code,
    "text": Text,
}
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+")


def kind_of(name: str, sources: list[list[str]]) -> str:
    """The kind of a column, from its name and each source's cells."""
    header = " ".join(folded(_BETWEEN_WORDS.sub(" ", name)).split())
    samples = [[latin(cell[:300]) for cell in some_of(cells)] for cells in sources]
    return next(kind for kind, own in KINDS.items() if own.recognises(header, samples))


def checked_kinds(kinds: Mapping[str, str]) -> dict[str, str]:
    """Those that a user gives, by column."""
    for kind in kinds.values():
        if kind not in KINDS:
            raise ValueError(f"there is no kind {brief(kind)}; the kinds are {listed(KINDS, 40)}")
    return {str(name): kind for name, kind in kinds.items()}
