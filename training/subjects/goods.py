"""Subjects: products, and published works."""


def products(dice):
    """Lines of goods, in sizes, colours and models, as sellers list them."""
    brand, word = dice.vocabulary(8, 600), dice.vocabulary(300, 20_000)
    hype, colour = dice.vocabulary(30, 3000), dice.vocabulary(6, 30)
    line, blurb = dice.phrases(word, dice.uniform(1.5, 7)), dice.phrases(word, dice.uniform(8, 35))
    if dice.hit(0.2):  # A catalogue of few words, in many combinations.
        few = [dice.vocabulary(4, 30) for _ in range(3)]
        line = lambda: " ".join(own() for own in few)  # noqa: E731
    write, describe = dice.writer(hype, 1.8), dice.writer(hype, 2.5)
    has_codes, hidden, numbers = dice.choice([0, 0.3, 0.9]), dice.rate(0.8), dice.rate(1, 0.5)
    jitter, own_words = (
        dice.choice([0, dice.spread(0.01, 0.4), dice.spread(0.05, 0.4)]),
        dice.rate(1.5),
    )
    chances = dict(
        brand=0.4, price=0.6, description=0.3, model_no=0.25, category=0.2, size=0.15, seller=0.1
    )
    sellers, shared_codes = dice.vocabulary(5, 500), dice.choice([0, dice.random(), 1])
    # What a shop writes after every title.
    slogans = [dice.phrases(hype, 3)() for _ in range(dice.hit(0.3) * dice.randint(2, 8))] or [""]

    def amount():
        return dice.choice([2, 4, 8, 16, 32, 64, 128, 250, 500, dice.randint(1, 99)])

    def family():
        maker, name, text, category = brand(), line(), blurb(), colour()
        code, price, way = dice.part_number(), dice.spread(3, 900), dice.randrange(7)
        shows_code, unit = dice.hit(has_codes), dice.choice(["gb", " gb", "ml", " cm", " pack", ""])
        is_one_model, taken = dice.hit(shared_codes), set()

        def member():
            size, grade = f"{amount()}{unit}", dice.choice("abcdlms")
            tellings = [size, colour(), word(), str(dice.randint(1, 12)), grade]
            telling = [*tellings, f"{colour()} {size}", f"{size} {amount()}"][way]
            model = (
                code[:-1] + dice.digits(1) + dice.choice(["", *"abw"])
                if dice.hit(0.7)
                else dice.part_number()
            )
            if is_one_model and telling not in taken:  # Builds of one model share its code.
                model = code
            taken.add(telling)
            cost = price * dice.lognormvariate(0, dice.choice([0, 0.3, 0.5]))

            def record():
                written = model.replace("-", "") if dice.hit(0.3) else model
                kept = telling * (is_one_model or not dice.hit(hidden / 4))
                kept += f" {written}" * (shows_code and not dice.hit(hidden))
                kept += f" {dice.digits(dice.randint(1, 6))}" * dice.hit(numbers)
                return dict(
                    product=f"{write(f'{maker} {name}', kept)} {dice.choice(slogans)}".strip(),
                    brand=maker,
                    model_no=written,
                    size=size,
                    price=f"{cost * dice.lognormvariate(0, jitter):.2f}",
                    category=category,
                    description=describe(f"{name} {blurb() if dice.hit(own_words) else text}"),
                    seller=sellers(),
                )

            return record

        return member

    return family, ["product", *dice.some(chances)]


def works(dice):
    """Papers, books and recordings: the parts of one, the chapters of one, and one author's."""
    word, name, usual = (
        dice.vocabulary(1000, 30_000, 1.0),
        dice.vocabulary(500, 30_000),
        dice.vocabulary(10, 200),
    )
    title, place = dice.phrases(word, dice.uniform(2.5, 11)), dice.phrases(usual, 3)
    venues, sellers = [place() for _ in range(int(dice.spread(4, 300)))], dice.vocabulary(10, 900)
    write, cite, initials, first_only = (
        dice.writer(usual, 0.7),
        dice.writer(usual),
        dice.rate(2),
        dice.rate(0.5),
    )
    late, team, blurb = dice.rate(0.2), dice.choice([0, 0.7, 2]), dice.phrases(word, 30)
    chances = dict(author=0.9, venue=0.6, year=0.7, volume=0.4, pages=0.5, doi=0.2, isbn=0.08)
    has = dice.some(chances | dict(abstract=0.15, seller=0.1, category=0.3, publisher=0.15))
    # The same title by the same hand is another work only where the table has the means to show it.
    reissued = dice.uniform(0, 0.3) * ({"venue", "pages"} <= set(has))

    def authors():
        return [(name(), name()) for _ in range(1 + dice.count(team))]

    def family():
        shared = title(), authors(), dice.choice(venues), dice.randint(1980, 2024), dice.digits(2)
        way, isbn, parts = dice.randrange(4), "978" + dice.digits(10), []

        def member():
            heading, team, venue, year, volume = shared
            parts.append(kept := "")
            if dice.hit(reissued):
                venue, year, volume = dice.choice(venues), year + dice.randint(0, 2), dice.digits(2)
            elif way == 0:
                kept = f"{usual() * dice.hit(0.2)} part {len(parts)}"
            elif way == 1:
                heading, team = title(), authors()
            else:
                words = [
                    word() if dice.hit(0.35 if way == 2 else 0.9) else own
                    for own in heading.split()
                ]
                heading, year = " ".join([*words, word()]), year + dice.randint(-3, 3)
                venue, volume = dice.choice([venue, dice.choice(venues)]), dice.digits(2)
            page, text = dice.randint(1, 1500), blurb()
            own = dict(
                volume=volume, doi=f"10.5555/{dice.part_number()}{dice.digits(3)}", isbn=isbn
            )
            own |= dict(category=venue.split()[0], publisher=venue.split()[-1])
            end = page + dice.randint(1, 20)

            def record():
                is_short, named = dice.hit(initials), team[: 1 if dice.hit(first_only) else None]
                return own | dict(
                    title=write(heading, kept),
                    venue=cite(venue),
                    year=year + dice.hit(late),
                    author=", ".join(f"{b} {a[0]}" if is_short else f"{a} {b}" for a, b in named),
                    pages=f"{page}-{end % 100 if is_short else end}",
                    abstract=write(text),
                    seller=sellers(),
                )

            return record

        return member

    return family, ["title", *has]
