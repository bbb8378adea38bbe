"""Placeholders: what people and programs write where they know nothing."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..._inputs.mixed_items import folded
from ..._inputs.spelling import letters_of
from ..._inputs.written import UNAVAILABLE

_WORDS = """
    na nan nil null none missing unknown unk undefined unspecified unavailable empty
    notknown notavailable notapplicable notspecified notprovided notgiven notstated nodata novalue
    noemail nophone noname tbd tba unbekannt keineangabe inconnu inconnue nonrenseigne desconocido
    desconocida sindatos desconhecido naoinformado sconosciuto onbekend nieznany brakdanych okand
    ukendt ukjent tuntematon bilinmiyor неизвестно нетданных 不明 未知 不详 미상
"""
_DATES = "19000101 01011900 111900 00010101 01010001 18991230 17530101 99991231 31129999 12319999"
_USUAL = frozenset(folded(f"{_WORDS} {_DATES} 123456789 1234567890 0123456789").split())
_REPEATED = re.compile(r"0{5,}|9{7,}|1{8,}|x{4,}").fullmatch
_NAMES = "Nan", "Na", "Nil"
_DECIMAL = re.compile(r"[1-9][\d,]*\.\d\d?").fullmatch  # Its digits may spell a date.
_MIDNIGHT = re.compile(r"[t ]00:00:00[.0z]*$", re.IGNORECASE)


def _is_placeholder(text: str, further: Collection[str]) -> bool:
    letters = letters_of(_MIDNIGHT.sub("", text) if ":" in text else text)
    if text in _NAMES or _DECIMAL(text):
        return text.casefold() in further
    is_usual = letters in _USUAL or text in ("NaT", "\\N", UNAVAILABLE)
    return not letters or is_usual or bool(_REPEATED(letters)) or text.casefold() in further


def without_placeholders(
    cells: Sequence[str], further: Collection[str]
) -> tuple[list[str], Counter[str]]:
    """The cells with empty text for each placeholder, and how often each of those came."""
    further = {text.strip().casefold() for text in further}
    counts = Counter(cells).items()
    found = Counter(
        {t: n for t, n in counts if t and len(t) < 100 and _is_placeholder(t.strip(), further)}
    )
    return ["" if cell in found else cell for cell in cells] if found else list(cells), found
