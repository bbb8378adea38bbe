"""Generated records of people, with typos and gaps, for trying `suggest` and `dedupe`.

python examples/people.py make people.csv [COUNT]    writes the table
python examples/people.py label review.csv           fills in labels, as a reviewer would
python examples/people.py check entities.csv         measures the result

Nobody here exists. An id such as p12-1 is copy 1 of person 12, which only this script reads.
"""

import csv
import random
import string
import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

KINDS = ["Road", "Lane"]
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in ("a", "e", "i", "o", "u", "ar", "en", "il")]


def people(count, seed=0):
    chance = random.Random(seed)

    def names(many, syllables):
        return ["".join(chance.choices(SYLLABLES, k=syllables)).title() for _ in range(many)]

    def common(pool):
        return pool[int(len(pool) * chance.random() ** 2)]

    def smudged(text):
        at, letters = (
            chance.randrange(len(text)),
            string.digits if text[-1].isdigit() else "aeimnrs",
        )
        typos = [text[:at] + chance.choice(letters) + text[at + 1 :], text[:at] + text[at + 1 :]]
        return chance.choices([text, "", *typos], [74, 8, 9, 9])[0]

    given, family, streets, towns = names(300, 2), names(2000, 3), names(800, 2), names(60, 3)
    rows, person = [], {}
    for number in range(count):
        home = {
            "surname": common(family),
            "street": f"{chance.randrange(1, 200)} {common(streets)} {chance.choice(KINDS)}",
            "town": common(towns),
        }
        if person and chance.random() < 0.1:  # Somebody else of the same household.
            home = {field: person[field] for field in home}
        born = str(date(1940, 1, 1) + timedelta(chance.randrange(24_000)))
        person = {
            "name": common(given),
            **home,
            "born": born,
            "phone": f"0{chance.randrange(10**8, 10**9)}",
        }
        for copy in range(chance.choice([1, 1, 1, 2, 2, 3, 4])):
            rows.append({"id": f"p{number}-{copy}"} | {k: smudged(v) for k, v in person.items()})
    return chance.sample(rows[:count], count)


def who(name):
    return name.partition("-")[0]


def pairwise_f1(ids, entities):
    def pairs(keys):
        return sum(n * (n - 1) // 2 for n in Counter(keys).values())

    truth = list(map(who, ids))
    return 2 * pairs(zip(truth, entities, strict=True)) / (pairs(truth) + pairs(entities))


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def main(task, name, count=2000):
    path = Path(name)
    if task == "make":
        return write(path, people(int(count)))
    rows = list(csv.DictReader(path.read_text().splitlines()))
    if task == "label":
        same = [who(row["left_id"]) == who(row["right_id"]) for row in rows]
        return write(
            path, [r | {"label": "yes" if y else "no"} for r, y in zip(rows, same, strict=True)]
        )
    print(f"pairwise F1 {pairwise_f1([r['id'] for r in rows], [r['entity'] for r in rows]):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
