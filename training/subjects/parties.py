"""Subjects: people, their homes, and organisations."""

import datetime

from ..dice import day_of

_STREETS = [("street", "st"), ("road", "rd"), ("avenue", "ave"), ("lane", "ln"), ("way", "wy")]
_FORMS = [("Inc", "Incorporated"), ("Ltd", "Limited"), ("Corp", "Corporation"), ("GmbH", ""), ("",)]


def homes_of(dice):
    """A function for a building. That returns one for a flat, which returns one for its columns."""
    street, town = dice.vocabulary(50, 5000), dice.vocabulary(4, 2000)
    shortened, is_whole, postcodes = dice.rate(2), dice.hit(0.25), {}
    has_letters, is_fine = dice.hit(0.4), dice.hit(0.5)

    def building():
        number, name, kind, city = (
            dice.digits(dice.randint(1, 3)),
            street(),
            dice.choice(_STREETS),
            town(),
        )
        drawn = dice.part_number() if has_letters else dice.digits(5)
        postcode = postcodes.setdefault((city, name if is_fine else dice.randrange(3)), drawn)

        def home(flat="", door=number):
            def columns():
                line = f"{door} {name} {kind[dice.hit(shortened)]}"
                line += flat and f" {dice.choice(['apt', 'flat', '#'])} {flat}"
                address = f"{line}, {city} {postcode}" if is_whole else line
                return {"address": address, "city": city, "postcode": postcode}

            return columns

        return home

    return building


def people(dice):
    """Households, namesakes and colleagues."""
    given, last = [dice.vocabulary(60, 2000) for _ in "mf"], dice.vocabulary(300, 30_000)
    firm, job, homes = dice.vocabulary(500, 9000), dice.vocabulary(10, 300), homes_of(dice)
    are_colleagues, split_date, split_name = dice.hit(0.2), dice.hit(0.25), dice.hit(0.6)
    moved, initial, nickname, renamed, swapped, new_contact, misdated = (
        dice.rate(most, 0.6) for most in (0.7, 0.4, 0.4, 0.2, 0.1, 0.7, 0.4)
    )
    twins, juniors, middle = dice.uniform(0, 0.03), dice.spread(0.01, 0.5), dice.rate(1, 0.3)
    chances = dict(
        born=0.6, sex=0.4, address=0.55, city=0.5, postcode=0.45, phone=0.35, mobile=0.15
    )
    chances |= dict(email=0.35, other_email=0.08, ssn=0.15, job=0.15, birth_place=0.1)
    has = dice.some(chances | dict(company=0.9 * are_colleagues, middle_name=0.1))
    has = has if len(has) > 1 else [*has, dice.choice(["born", "mobile", "email", "address"])]
    has += ["first_name", "last_name"] if split_name else ["full_name"]
    has += ["birth_year", "birth_month", "birth_day"] * (split_date and "born" in has)
    has = [name for name in has if name != "born" or not split_date]

    def email(first, surname, domain):
        forms = (
            f"{first}.{surname}",
            first[0] + surname,
            surname + dice.digits(2),
            first + dice.digits(3),
        )
        return f"{forms[0] if are_colleagues else dice.choice(forms)}@{domain}.example"

    def family():
        name, home, phone, company, elders = last(), homes()(), dice.digits(10), firm(), []
        domain, mailbox = (
            company if are_colleagues else dice.choice(["post", "web", "net"]),
            dice.hit(0.1),
        )

        def member():
            sex, born = dice.randrange(2), day_of(dice.randrange(27_000))
            first, second = given[sex](), given[sex]()
            surname = last() if are_colleagues or dice.hit(0.15) else name
            can_be_told = not {"born", "birth_year", "ssn"}.isdisjoint(has)
            if elders and can_be_told and dice.hit(juniors):
                first, sex, surname = elders[0][:3]
            elif elders and dice.hit(twins):
                born = elders[0][3]
            elders.append((first, sex, surname, born))
            mails = [
                email(elders[0][0] if mailbox else first, surname, domain),
                email(first, surname, firm()),
            ]
            own = dict(
                sex="mf"[sex], ssn=dice.digits(9), job=job(), birth_place=firm(), company=company
            )
            places, pet_name = [home, homes()()], first[:3] if dice.hit(0.75) else given[sex]()
            phones, mobiles = [phone, dice.digits(10)], [dice.digits(10), dice.digits(10)]

            def record():
                has_moved, is_new = dice.hit(moved), dice.hit(new_contact)
                a = first[0] if dice.hit(initial) else pet_name if dice.hit(nickname) else first
                a = f"{a} {second}" if dice.hit(middle) else a
                b = last() if dice.hit(renamed) else surname
                a, b = (b, a) if dice.hit(swapped) else (a, b)
                day = born
                if dice.hit(misdated):
                    day = dice.choice(
                        [
                            born.replace(month=1, day=1),
                            born + datetime.timedelta(dice.choice([1, -1, 30, 365])),
                        ]
                    )
                return (
                    own
                    | places[has_moved]()
                    | dict(
                        first_name=a,
                        last_name=b,
                        full_name=f"{a} {b}",
                        middle_name=second * dice.hit(0.4),
                        born=day,
                        birth_year=day.year,
                        birth_month=day.month,
                        birth_day=day.day,
                        phone=phones[has_moved],
                        mobile=mobiles[dice.hit(new_contact / 2)],
                        email=mails[is_new],
                        other_email=mails[not is_new] * dice.hit(0.5),
                    )
                )

            return record

        return member

    return family, has


def addresses(dice):
    """The flats of a building, and the houses of a street."""
    homes = homes_of(dice)

    def family():
        home, has_flats = homes(), dice.hit(0.6)

        def member():
            flat = dice.digits(dice.randint(1, 2)) + dice.choice(["", *"abcd"])
            return home(flat) if has_flats else home(door=dice.digits(dice.randint(1, 3)))

        return member

    return family, ["address", *dice.some(dict(city=0.8, postcode=0.7))]


def organisations(dice):
    """Firms and institutions. A record may be of one of their dealings, or name a department."""
    stem, sector, homes = dice.vocabulary(500, 30_000), dice.vocabulary(8, 200), homes_of(dice)
    unit, person, tag = (
        dice.vocabulary(10, 300),
        dice.vocabulary(2000, 30_000),
        dice.vocabulary(20, 500),
    )
    write, has_forms, is_one_text = dice.writer(unit), dice.hit(0.6), dice.hit(0.25)
    acronym, moved, staff = dice.rate(0.2, 0.4), dice.rate(1), dice.spread(2, 200)
    are_dealings, one_word = dice.hit(0.5), dice.choice([0, dice.random()])
    chances = dict(address=0.4, city=0.5, postcode=0.3, phone=0.3, category=0.4, lat=0.15, vat=0.1)
    has = dice.some(
        chances | dict.fromkeys(["writers", "tags", "amount", "item"], 0.5 * are_dealings)
    )
    has = ["company", *([] if is_one_text else has + ["lng"] * ("lat" in has))]
    parts = [dice.phrases(unit, 3), dice.uniform(0, 0.9), dice.uniform(0, 0.9)]

    def family():
        head, kind, where = dice.phrases(stem, 1.3)(), sector(), homes()

        def member():
            telling, form = stem() if dice.hit(0.5) else sector(), dice.choice(_FORMS)
            name = dice.choice([f"{head} {telling}", f"{stem()} {kind}", f"{stem()} {head} {kind}"])
            name = stem() + stem() if dice.hit(one_word) else name
            own = dict(phone=dice.digits(10), category=kind, vat=dice.digits(9))
            places = [where(door=dice.digits(2)) if dice.hit(0.3) else homes()(), homes()()]
            spots = [(dice.uniform(40, 55), dice.uniform(1, 20)) for _ in places]
            people, tags = {}, [tag() for _ in range(1 + dice.count(4))]
            aliases = [name, *(write(name) for _ in range(4))]

            def record():
                has_moved, text = dice.hit(moved), aliases[min(4, dice.count(1))]
                place, (lat, lng) = places[has_moved](), spots[has_moved]
                if dice.hit(acronym):
                    text = "".join(word[0] for word in name.split())
                text += f" {dice.choice(form)}" * has_forms
                if is_one_text:
                    pieces = (
                        parts[0]() * dice.hit(parts[1]),
                        text,
                        place["city"] * dice.hit(parts[2]),
                    )
                    text = ", ".join(filter(None, [*pieces, place["postcode"] * dice.hit(0.2)]))
                numbers = (dice.count(staff) for _ in range(1 + dice.count(1.5)))
                return (
                    own
                    | place
                    | dict(
                        company=text.strip(),
                        lat=f"{lat:.4f}",
                        lng=f"{lng:.4f}",
                        writers="; ".join(
                            people.setdefault(n, f"{person()} {person()}") for n in numbers
                        ),
                        tags=" ".join({dice.choice(tags): 0 for _ in range(2)}),
                        amount=f"{dice.spread(5, 5000):.2f}",
                        item=dice.phrases(person, 5)(),
                    )
                )

            return record

        return member

    return family, has
