"""Subjects: short names, payments, events, measurements, and columns of no known meaning."""

import pandas as pd

from ..dice import day_of
from .parties import homes_of


def headings(dice):
    """Short names on one pattern, which a place, a year or a number tells apart."""
    rare, usual, homes = dice.vocabulary(500, 30_000), dice.vocabulary(8, 400), homes_of(dice)
    pattern, write = dice.phrases(usual, dice.uniform(1, 3)), dice.writer(usual)
    dated, qualified, acronym, synonym = (
        dice.choice([0, 0, 0.3, 0.9]),
        dice.rate(0.8),
        dice.rate(1, 0.3),
        dice.rate(0.5),
    )
    column, has = (
        dice.choice(["name", "title", "full_name"]),
        dice.some(dict(city=0.15, category=0.15)),
    )

    def family():
        head, tail, has_year = rare(), pattern(), dice.hit(dated)

        def member():
            own, year = (
                f"{head} {rare() * dice.hit(0.3)}"
                if has_year
                else f"{rare()} {head * dice.hit(0.6)}",
                "",
            )
            if has_year:
                year = str(dice.randint(1900, 2020))
            facts = homes()()() | dict(category=usual())

            def record():
                words = [usual() if dice.hit(synonym) else word for word in tail.split()]
                rest = "".join(word[0] for word in words) if dice.hit(acronym) else " ".join(words)
                extra = f" ({dice.choice([rare, usual])()})" * dice.hit(qualified)
                return facts | {column: write(f"{own} {rest}", year) + extra}

            return record

        return member

    return family, [column, *has]


def payments(dice):
    """Transfers as two books show them: days apart, and less a fee."""
    name, usual = dice.vocabulary(200, 10_000), dice.vocabulary(4, 40)
    write, width, days = dice.writer(usual), dice.choice([12, 18, 99]), dice.spread(30, 1000)
    lag, fee, charged = dice.choice([0, 1, 3, 6]), dice.spread(0.001, 0.05), dice.random()

    def family():
        memo, sum_ = f"{name()[: dice.choice([1, 9])]} {name()} {usual()}", dice.spread(2, 50_000)

        def member():
            amount, day = (
                sum_ if dice.hit(0.1) else dice.spread(2, 50_000),
                32_000 + dice.uniform(0, days),
            )
            return lambda: dict(
                memo=write(memo)[:width],
                date=day_of(day + dice.count(lag)),
                amount=f"{amount * (1 + dice.gauss(0, fee) * dice.hit(charged)):.2f}",
            )

        return member

    return family, ["memo", "date", "amount"]


def measurements(dice):
    """Points with a little noise: an embedding beside some text, or a few numbers alone."""
    is_embedding, noise, word = dice.hit(0.6), dice.spread(0.002, 0.4), dice.vocabulary(2, 5000)
    names = (
        [f"v.{n}" for n in range(dice.choice([8, 24]))]
        if is_embedding
        else [*"abcdef"[: dice.randint(2, 6)]]
    )
    noise, apart = noise / (1 if is_embedding else 15), dice.uniform(0.5, 1)
    if is_embedding and dice.hit(0.5):  # Where things lie far apart, so may the copies of one.
        names, apart = [f"v.{n}" for n in range(48)], dice.uniform(1, 4)
        noise = apart * dice.uniform(0.25, 0.7)

    def family():
        centre, label = [dice.gauss(0, 1) for _ in names], word()

        def member():
            point = [own + dice.gauss(0, apart) for own in centre]
            return lambda: (
                {"label": label}
                | {
                    name: f"{own + dice.gauss(0, noise):.5f}"
                    for name, own in zip(names, point, strict=True)
                }
            )

        return member

    return family, names + ["label"] * (is_embedding and dice.hit(0.6))


def anything(dice):
    """Columns of no known meaning. Each belongs to the family, to the member, or partly to each."""
    are_codes, usual = dice.hit(0.25), dice.vocabulary(20, 600)

    def column(is_key):
        word, top = dice.vocabulary(200, 30_000), int(dice.spread(2, 90))
        draws = [
            lambda: str(int(top * dice.random() ** 2)),
            dice.vocabulary(2, 60),
            word,
            dice.part_number,
            lambda: str(day_of(dice.randrange(30_000))),
            lambda: f"{dice.spread(1, 999):.2f}",
            dice.phrases(word, dice.uniform(2, 4)),
            dice.phrases(word, dice.uniform(4, 20)),
        ]
        way = 0 if are_codes else dice.randrange(2 * is_key, len(draws))
        write = dice.writer(usual) if way > 5 else str
        return draws[way], 0 if is_key else dice.choice([0, 0, 0.7, 1]), dice.rate(0.5), write

    count = dice.randint(8, 16) if are_codes else 2 + dice.count(4)
    columns = {f"c{chr(97 + n)}": column(n < 2) for n in range(min(count, 20))}

    def family():
        shared = {name: own[0]() for name, own in columns.items()}

        def member():
            values = {n: shared[n] if dice.hit(own[1]) else own[0]() for n, own in columns.items()}
            return lambda: {
                name: write(draw() if dice.hit(changed) else values[name])
                for name, (draw, _, changed, write) in columns.items()
            }

        return member

    return family, list(columns)


def words(dice):
    """Single short words, of which many differ by one letter. Some tables have longer names too."""
    word, column = dice.vocabulary(300, 30_000), dice.choice(["name", "name", "text"])
    longer, phrase = dice.choice([0, dice.uniform(0, 0.6)]), dice.phrases(word, 2.5)

    def family():
        stem, is_long = word()[: dice.randint(2, 6)], dice.hit(longer)

        def member():
            own = {column: phrase() if is_long else dice.typo(stem)}
            return lambda: own

        return member

    return family, [column]


def events(dice):
    """What happened, among a few kinds and places. Its time is what tells one from another."""
    kind, place = dice.vocabulary(2, 30), dice.phrases(dice.vocabulary(4, 60), 1.5)
    span, lag = dice.spread(1e5, 1e8), dice.choice([0, 0, 2, 30])

    def family():
        shared = dict(kind=kind(), shop=place())

        def member():
            at, amount = 1.6e9 + dice.uniform(0, span), f"{dice.spread(1, 200):.2f}"
            return lambda: (
                shared | dict(amount=amount, time=pd.Timestamp(int(at) + dice.count(lag), unit="s"))
            )

        return member

    return family, ["time", dice.choice(["kind", "shop"]), *dice.some(dict(amount=0.3))]
