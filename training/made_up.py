"""Made-up tables of many subjects, shapes and sizes, with their answers."""

import random

import pandas as pd

from .dice import Dice
from .known import Known
from .subjects import SUBJECTS, measurements, people, words

_SHAPES = {"few": 3, "some": 4, "many": 4, "sources": 3, "link": 4, "lookup": 2, "both": 1}
_CAREFUL = {
    "sex": 8,
    "year": 6,
    "lat": 99,
    "lng": 99,
    "price": 99,
    "amount": 99,
    "date": 99,
    "time": 999,
}
_ALWAYS = {"title", "product", "company", "name", "full_name", "memo", "time", "ca"}
_NAMING = {*_ALWAYS, "first_name", "last_name"}


def _pick(dice, weights):
    return dice.choices(list(weights), list(weights.values()))[0]


def _sides(dice, shape, size):
    """A function for the source of each record of an entity."""
    share = (
        0
        if dice.hit(0.05)
        else dice.spread(0.01, 0.25)
        if shape == "few"
        else dice.uniform(0.15, 1)
    )
    sources, left, tail = (
        dice.randint(2, 5),
        dice.choice([0.5, 0.5, 0.2, 0.05]),
        dice.uniform(0.6, 1.8),
    )
    typical, again = dice.spread(1.5, 25), dice.choice([0, dice.uniform(0, 0.8)])

    def sides():
        if not dice.hit(share * (2 * left if shape in ("link", "lookup") else 1)):
            if shape == "sources":
                return [dice.randrange(sources)]
            return [int(not dice.hit(left))] if shape in ("link", "lookup", "both") else [0]
        return {
            "few": [0] * (2 + dice.count(0.15)),
            "some": [0] * (2 + dice.count(1.2)),
            "many": [0] * min(2 + size // 3, 1 + int(typical * dice.lognormvariate(0, tail))),
            "sources": dice.sample(range(sources), dice.randint(2, sources))
            + dice.choices(range(sources), k=dice.count(again)),
            "link": [0, 1],
            "lookup": [1] + [0] * (1 + dice.count(0.2)),
            "both": [0] * (1 + dice.count(1)) + [1] * (1 + dice.count(1)),
        }[shape]

    return sides


def _clerk(dice, names, stranger, care):
    """A function that spoils a record's cells, leaves some out, and misplaces some."""
    has_gaps = dice.hit(0.7)
    typists = {name: dice.typist(care * _CAREFUL.get(name, 1)) for name in names}
    gaps = {n: dice.choice([0, dice.rate(0.6), dice.uniform(0, 0.6)]) * has_gaps for n in names}
    misplaced, main = dice.rate(0.6, 0.1), next((n for n in names if n in _ALWAYS), names[0])
    mistaken = dict.fromkeys(names, dice.rate(0.25, 0.3) * (len(names) > 4))
    mistaken["category"] = dice.choice([0, dice.random(), 1])  # It is a matter of opinion.

    def spoiled(record):
        cells = {}
        for name, typed in typists.items():
            is_gap = dice.hit(gaps[name] * (0.03 if name in _ALWAYS else 1))
            is_mistaken = dice.hit(mistaken[name] * (name not in _ALWAYS))
            cells[name] = (
                "" if is_gap else typed(str((stranger() if is_mistaken else record)[name]))
            )
        for name in names:
            if name != main and dice.hit(misplaced):
                cells[main], cells[name] = f"{cells[main]} {cells[name]}".strip(), ""
        return cells

    return spoiled


def _garbler(dice):
    """A function that writes a record in few signs, as a wrong encoding or a template does.

    Such records all look alike.
    """
    signs = [
        dice.choice("zxq") + dice.choice(["", *"zxqjy123"]) for _ in range(dice.randint(4, 40))
    ]
    odds = [1 / rank for rank in range(1, len(signs) + 1)]

    def garbled(text):
        chance = random.Random(text)
        return (
            " ".join(chance.choices(signs, odds, k=len(text) // 2)) if text[:1].isalpha() else text
        )

    return lambda cells: {name: garbled(text) for name, text in cells.items()}


def _noise(dice):
    """Columns that belong to a record alone."""
    word = dice.vocabulary(2, 3000)
    draws = {
        "ref": dice.part_number,
        "status": word,
        "note": dice.phrases(word, 4),
        "created": lambda: str(pd.Timestamp(dice.randrange(10**9, 2 * 10**9), unit="s")),
    }
    return {
        name: draws[name] for name in dice.sample(list(draws), dice.choice([0] * 7 + [1, 1, 2]))
    }


def _echo(dice, frame):
    """One or two columns as one, with gaps of its own."""
    parts, gaps = [frame[name] for name in dice.choices(list(frame), k=2)], dice.uniform(0, 0.5)
    cells = (parts[0] + " " + parts[1]).str.strip() if dice.hit(0.5) else parts[0]
    return [cell * (not dice.hit(gaps)) for cell in cells]


def _leave_out_columns(dice, frame, sources):
    """Each source lacks some columns altogether."""
    lacked, kept = dice.uniform(0.15, 0.5), {*_NAMING, frame.columns[0]}
    for source in sources.unique():
        for name in frame:
            if name not in kept and dice.hit(lacked):
                frame.loc[sources == source, name] = ""


def _misleading(dice, rows, names, first_entity):
    """Records that are entities of their own: some nearly empty, and some that run two together."""
    is_wide, found = len(names) > 3, []
    for _ in range(dice.hit(0.25) * (1 + dice.count(len(rows) / 100))):
        one, other = dice.choices(rows, k=2)
        if is_wide and dice.hit(0.6):
            # Its one value is the commonest of some row's, and so says little.
            name = max(names, key=lambda n: sum(own[n] == one[n] != "" for own in rows))
            found += [one | {n: "" for n in names if n != name}] * 2
        elif one["entity"] != other["entity"]:
            found.append(one | {n: f"{one[n]} {other[n]}".strip() for n in names})
    return [own | {"entity": first_entity + number} for number, own in enumerate(found)]


def _near_miss(dice, row, stranger, names):
    """A stranger's record, with the first or the last half of this one's name."""
    cells = row | {name: str(stranger[name]) for name in names}
    naming = [name for name in names if name in _NAMING] or names[:1]
    if len(naming) > 1:
        return cells | {(kept := dice.choice(naming)): row[kept]}
    first, last = dice.sample([row[naming[0]].split(), cells[naming[0]].split()], 2)
    return cells | {naming[0]: " ".join(first[: len(first) // 2] + last[len(last) // 2 :])}


def _rows(dice, shape, is_tiny):
    """Records, each with its entity and its source."""
    subject = _pick(dice, SUBJECTS)
    family, names = subject(dice)
    is_small = dice.hit(0.5 if subject is words else 0.18)
    size = int(dice.spread(2, 60) if is_small else dice.spread(80, 2000))
    if is_tiny:
        size, kept = dice.randint(2, 10), dice.choice([0, 0.3, 1]) + (subject is measurements)
        names = [name for name in names if name in _NAMING or dice.hit(kept)] or names
    sides, noise = _sides(dice, shape, size), _noise(dice)
    care = 10 if subject is words else dice.choice([1, 1, 3, 10])
    spoiled = (
        _clerk(dice, names, lambda: family()()(), care) if subject is not measurements else dict
    )
    related = dice.choice([0, dice.spread(0.03, 1), dice.random()])
    kin = dice.spread(0.1, 0.5 if is_tiny else 6)
    if subject is people and dice.hit(0.6):
        related, kin = dice.spread(0.1, 1), dice.spread(0.05, 1.5)
    related = max(related, 0.5 * (subject is words))
    repeated, garbled = dice.choice([0, 0, 0, dice.uniform(0, 0.5)]), _garbler(dice)
    foreign = dice.spread(0.02, 0.15) * dice.hit(0.2) * (subject is not measurements)
    crowd, rows, entities = dice.hit(0.1) * int(size * dice.uniform(0.1, 0.7)), [], {}
    while len(rows) < size:
        member, is_foreign = family(), dice.hit(foreign)
        for _ in range(2 + dice.count(kin) if dice.hit(related) else 1):
            record, cells = member(), None
            # Two members that are described alike in every way are one.
            entity = entities.setdefault(tuple(map(record().get, names)), len(entities))
            for side in sides() + [0] * (crowd * (not rows) * (shape in ("few", "some"))):
                if not (cells and dice.hit(repeated)):
                    own = {name: str(value) for name, value in record().items()}
                    cells = {
                        n: v
                        for n, v in spoiled(garbled(own) if is_foreign else own).items()
                        if n in names
                    }
                extra = {name: draw() for name, draw in noise.items()}
                rows.append(cells | extra | {"entity": entity, "source": side})
    if subject not in (measurements, words) and not is_tiny:
        rows += _misleading(dice, rows, names, len(entities))
    if subject is not measurements and is_tiny and dice.hit(0.5):
        near = _near_miss(dice, dice.choice(rows), family()()(), names)
        if all(any(near[name] != own[name] for name in names) for own in rows):
            rows.append(near | {"entity": len(entities)})
    dice.shuffle(rows)
    return rows


def made_up(seed, is_tiny=False):
    """A tiny table has a handful of records and few columns, like the first that a user tries."""
    dice = Dice(seed)
    frame = pd.DataFrame(_rows(dice, shape := _pick(dice, _SHAPES), is_tiny))
    truth, sources = frame.pop("entity"), frame.pop("source")
    if shape == "sources" and "v.0" not in frame and dice.hit(0.7):
        _leave_out_columns(dice, frame, sources)
    if shape == "sources" and dice.hit(0.3):
        frame["source"] = sources.map("s{}".format)
    if dice.hit(0.1) and "v.0" not in frame:  # Columns that say again what others do.
        for number in range(dice.randint(1, 9)):
            frame[f"more {chr(97 + number)}"] = _echo(dice, frame)
    if dice.hit(0.06) and "v.0" not in frame:
        frame = pd.DataFrame({"text": frame.agg(" ".join, axis=1).str.strip()})
    hidden = dice.choice([0, 0, 0, 0.3, 1]) * ("v.0" not in frame)
    frame.columns = [f"x{n}x" if dice.hit(hidden) else own for n, own in enumerate(frame)]
    if "name" not in frame and dice.hit(0.4):
        main = [own for own in ("full_name", "company", "product") if own in frame]
        frame = frame.rename(columns=dict.fromkeys(main[:1], "name"))
    is_linked = shape in ("link", "lookup", "both") and sources.nunique() == 2 and dice.hit(0.9)
    frames = [frame[sources == side] for side in (0, 1)] if is_linked else [frame]
    return Known(
        frames, truth, is_linked and dice.hit({"link": 0.7, "lookup": 0.3, "both": 0}[shape])
    )
