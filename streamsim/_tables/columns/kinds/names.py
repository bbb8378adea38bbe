"""The kinds that name people, organisations and places."""

import re

from .text import Samples, Text, Title, has_digit, share

_GIVEN_NAMES = """
    james john robert michael william david richard joseph thomas charles daniel matthew mark paul
    andrew peter george edward henry jack harry oliver samuel tom mary patricia jennifer linda ann
    elizabeth barbara susan sarah karen margaret emma emily olivia sophie anna anne jane laura alice
    maria jose juan carlos luis antonio ana jean pierre marie hans klaus jan giuseppe giovanni marco
    ivan sergey andrey aleksandr olga elena mohammed muhammad ahmed ali fatima wei raj priya
"""
_COMMON = frozenset(_GIVEN_NAMES.split())
_LEGAL_FORM = re.compile(
    r"(?i)[ ,&]+(inc(orporated)?|corp(oration)?|co(mpany)?|l\.?l\.?[cp]|ltda?|limited( liability)?"
    r"|plc|pty|gmbh|ag|kg|s\.?a|s\.?[ar]\.?r?\.?l|s\.?p\.?a|[bn]\.?v|oy|ab)\.?(?=$|[ ,])"
    r"|^(ooo|oao|zao|pao|the) "
    r"|[株有合][式限同]会社|(股份)?有限(责任)?公司|[(（][株有][)）]|[㈱㈲]|주식회사"
)
_HONORIFIC = re.compile(r"(?i)^((mr|mrs|ms|miss|dr|prof|herr|frau|mme)\.? +)+")
_WORDS = re.compile(r"[^\W\d_]+").findall
_STREET_WORDS = """
    street=st road=rd avenue=ave av=ave boulevard=blvd drive=dr lane=ln court=ct place=pl square=sq
    terrace=ter crescent=cres circle=cir highway=hwy parkway=pkwy north=n south=s east=e west=w
    apartment= apt= flat= suite= ste= unit= floor=fl strasse=str
"""
_SHORT_FORMS = dict(own.split("=") for own in _STREET_WORDS.split())
_ADDRESS_WORD = re.compile(rf"(?ai)\b({'|'.join(_SHORT_FORMS)})\b|丁目|番地?|号")
_STREET = re.compile(r"\d{1,5}\w? [^\W\d]{3}.{3,60}").fullmatch


def _has_given_name(cell: str) -> bool:
    return not _COMMON.isdisjoint(_WORDS(cell.lower()))


class Name(Title):
    """What something is called, when nothing shows what it is."""

    headers = r"name|nom|nombre|nome|naam|label|名称|名前"
    is_identifying = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return cls.is_named(header)


class Person(Text):
    """A person's whole name, with the surname last or before a comma."""

    headers = (
        r"(full ?name|person|contact|customer|client|patient|employee|member)( name)?$"
        r"|氏名|姓名"
    )
    is_identifying = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        if share(samples, lambda cell: not has_digit(cell) and len(cell.split()) <= 4) < 0.8:
            return False
        if cls.is_named(header):
            return True
        # People have more last names than first ones. Other things end in a word for what they are.
        names = [cls([]).clean(cell, 0).lower().split() for own in samples for cell in own]
        firsts, lasts = ({own[end] for own in names if own} for end in (0, -1))
        whole = share(samples, lambda cell: len(cell.split()) in (2, 3))
        is_likely = Name.is_named(header) and whole > 0.9 and len(lasts) >= 0.9 * len(firsts)
        return is_likely or (whole > 0.7 and share(samples, _has_given_name) > 0.15)

    def clean(self, text: str, source: int) -> str:
        surname, _, given = text.partition(",")
        return _HONORIFIC.sub("", f"{given.strip()} {surname}".strip())


class GivenName(Person):
    headers = (
        r"(first|given|fore|christian|f|middle) ?names?|^(first|given)$"
        r"|vorname|prenom|voornaam|^名$"
    )

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_known = share(samples, lambda cell: cell.lower() in _COMMON) > 0.08
        return cls.is_named(header) or (are_known and not Surname.is_named(header))


class Surname(Person):
    headers = (
        r"(last|family|sur|l|maiden) ?names?|^last$|(nach|familien)name|apellidos?|cognome|^姓$"
    )

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return cls.is_named(header)


class Authors(Text):
    """The people who made something."""

    headers = (
        r"(co)?authors?|writers?|editors?|inventors?|artists?|creators?|autor(en|es)?|auteurs?"
    )
    _JOINTS = re.compile(r"(?i)\b(and|et al)\b")

    def clean(self, text: str, source: int) -> str:
        return self._JOINTS.sub("", text).strip()


class Organisation(Text):
    """A firm or an institution, without its legal form."""

    headers = (
        r"company|organi[sz]ation|org|firma?|employer|business|vendor|supplier|institution"
        r"|affiliation|empresa|societe|会社名|公司"
    )
    is_identifying = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        return cls.is_named(header) or share(samples, _legal_form_ends) > 0.2

    def clean(self, text: str, source: int) -> str:
        return _LEGAL_FORM.sub("", text).strip() or text


def _legal_form_ends(cell: str) -> bool:
    return any(own.end() == len(cell) for own in _LEGAL_FORM.finditer(cell))


class Address(Text):
    """A street and a number, and perhaps the rest. Its usual words are cut short."""

    headers = r"addr\w*|street|adres+e?|stras+e|direccion|indirizzo|所在地|住所|地址"
    is_identifying = has_fillers = True

    @classmethod
    def recognises(cls, header: str, samples: Samples) -> bool:
        are_streets = share(samples, lambda cell: _STREET(cell) and _ADDRESS_WORD.search(cell))
        return cls.is_named(header) or are_streets > 0.3

    def clean(self, text: str, source: int) -> str:
        short = _ADDRESS_WORD.sub(lambda found: _SHORT_FORMS.get(found[0].lower(), " "), text)
        return " ".join(short.split()) or text


class Place(Text):
    """A town, a region or a postcode."""

    headers = (
        r"city|town|suburb|county|state|province|region|country|place|location|zip\w*"
        r"|post(al)? ?code|plz|ort|stadt|ville|ciudad"
    )

    def clean(self, text: str, source: int) -> str:
        """A spreadsheet takes a postcode for a number."""
        return text.removesuffix(".0").lstrip("0") or text

    def position(self, text: str) -> float:
        return float("nan")


class Sex(Text):
    headers = r"sex[eo]?|gender|geschlecht|性別"
    is_identifying = True

    def clean(self, text: str, source: int) -> str:
        return {"male": "m", "man": "m", "female": "f", "woman": "f"}.get(text.lower(), text)
