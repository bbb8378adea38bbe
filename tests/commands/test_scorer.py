"""The scorer that was trained across tables, on tables that it has not seen."""

import random
import subprocess
import sys
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import PEOPLE, ROOT, people

from streamsim import dedupe, link, suggest
from streamsim._tables.scoring import network

FIXTURES = ROOT / "tests/fixtures"
FRAME = pd.DataFrame(people(600))


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def f1(found):
    return PEOPLE["pairwise_f1"](found.id, found.entity)


def answered(review, entity_of):
    return review.assign(label=review.left_id.map(entity_of) == review.right_id.map(entity_of))


@pytest.mark.filterwarnings("ignore:the result is a guess")
def test_troublesome_pairs_are_mostly_right():
    """In each file, the two records of such a pair share a number in `hard`."""
    shares = {}
    for file in (FIXTURES / "traps").iterdir():
        found = dedupe(read(file), ignore=["truth", "hard"], full=True)
        counts = found[found.hard != ""].groupby("hard").nunique()
        shares[file.stem] = (counts.entity == counts.truth).mean()
    assert len(shares) == 12
    assert sum(share >= 0.8 for share in shares.values()) >= 10, shares


def test_the_people_of_a_household_stay_apart():
    assert dedupe(read(FIXTURES / "tables/households.csv")).entity.nunique() == 800


def test_columns_of_noise_change_nothing():
    chance = random.Random(0)
    noisy = FRAME.assign(
        a=[f"{chance.getrandbits(40):x}" for _ in FRAME.id],
        b=pd.to_datetime([chance.randrange(10**9) for _ in FRAME.id], unit="s"),
        c=chance.choices(["new", "open", "closed"], k=len(FRAME)),
        d="the same for all",
    )
    assert dedupe(noisy).equals(dedupe(FRAME))


def test_hundreds_of_copies_change_nothing():
    row = dict.fromkeys(FRAME, "Test") | {"born": "2001-02-03", "phone": "0113496001"}
    copies = pd.DataFrame([row | {"id": f"test {n}"} for n in range(500)])
    few, many = (dedupe(pd.concat([FRAME, own], ignore_index=True)) for own in (copies[:2], copies))
    assert many.entity[: len(few)].equals(few.entity)
    assert many.entity[len(FRAME) :].nunique() == 1


@pytest.mark.filterwarnings("ignore:every label is", "ignore:the result is a guess")
def test_a_run_of_one_answer_moves_the_questions_on():
    """Here all that share a surname are one, which is far more than the scorer would join."""
    frame = pd.DataFrame(people(900))[["id", "name", "surname", "born"]]
    frame = frame[frame.surname.map(frame.surname.value_counts()) > 3].query("surname != ''")
    entity_of, labels = frame.set_index("id").surname, None
    for _ in range(4):
        labels = pd.concat([labels, answered(suggest(frame, n=10, labels=labels), entity_of)])
    counts = [dedupe(frame, labels=own).entity.nunique() for own in (None, labels)]
    assert abs(counts[1] - entity_of.nunique()) < (counts[0] - entity_of.nunique()) / 3


def test_it_says_when_it_is_unsure_and_how_many_labels_to_give():
    vague = FRAME[["id", "name", "town"]].rename(columns={"name": "first name"})
    halves = [vague[vague.id.str.endswith(ending)] for ending in ("-0", "-1")]
    for task, tables in (dedupe, [vague]), (link, halves):
        with pytest.warns(UserWarning, match=r"is a guess, because .* label about \d+ pairs"):
            task(*tables)
    with warnings.catch_warnings(action="error"):
        assert f1(dedupe(FRAME)) > 0.95


def test_it_warns_where_what_it_keeps_apart_is_as_alike_as_what_it_joins():
    """Each laptop comes in three builds, and each build is listed by two shops."""
    chance, rows = random.Random(0), []
    for _ in range(60):
        model = f"{chance.choice(FRAME.surname)} {chance.choice(FRAME.town)} laptop"
        model += f" x{chance.randrange(1000, 9999)}"
        for memory in 4, 8, 16:
            for shop in "with free delivery", "as new, boxed":
                rows.append({"title": f"{model} {memory} GB {shop}"})
    with pytest.warns(UserWarning, match="keeps apart are more alike than those that it joins"):
        dedupe(rows)


@pytest.mark.filterwarnings("ignore:the result is a guess")
@pytest.mark.parametrize("seed", [0, 1])
def test_labels_on_namesakes_do_not_link_those_who_share_a_birthday(seed):
    chance, count = np.random.default_rng(seed), 3000
    values = {name: FRAME[name].unique()[1:60] for name in ("name", "surname")}
    values["birth_year"] = range(1950, 1990)
    values |= {"birth_month": range(1, 13), "birth_day": range(1, 29)}
    table = pd.DataFrame({name: chance.choice(own, count) for name, own in values.items()})
    copies = table[:300].assign(name=table.name.str[:-1] + "x")
    table = pd.concat([table, copies], ignore_index=True)
    labels = suggest(table, n=20)
    labels["label"] = labels.left_id % count == labels.right_id % count
    assert dedupe(table, labels=labels).entity.nunique() == pytest.approx(count, abs=40)


@pytest.mark.filterwarnings("ignore:the result is a guess")
def test_two_copies_that_are_no_match_do_not_unlink_the_others():
    """The rows hold only codes, so that most links are of copies, which all have one score."""
    random_codes = np.random.default_rng(0).integers(0, 4, (2000, 7))
    left = pd.DataFrame(random_codes, columns=list("abcdefg")).drop_duplicates(ignore_index=True)
    right = left.assign(a=left.a.where(left.index % 5 > 0, 9))
    pairs = [(1, 1, False), (2, 2, False), (5, 5, True)]
    near = link(left, right, top=2).query("left_id != right_id").nlargest(17, "probability")
    pairs += [(a, b, False) for a, b in zip(near.left_id, near.right_id, strict=True)]
    labels = pd.DataFrame(pairs, columns=["left_id", "right_id", "label"])
    found = link(left, right, labels=labels, one_to_one=True)
    assert len(found.query("left_id == right_id and left_id % 5 > 0")) > 0.75 * len(left)
    assert found.probability.median() > 0.7


def test_some_questions_check_the_likely_matches():
    """Other questions are about pairs near even odds, of which there are enough here."""
    frame = pd.DataFrame(people(3000)).drop(columns=["phone", "street"])
    halves = [frame[frame.id.str.endswith(ending)] for ending in ("-0", "-1")]
    asked = pd.concat(suggest(*halves, n=10, seed=seed) for seed in range(4))
    assert 2 <= len(asked.merge(link(*halves, threshold=0.9))) <= 4


def test_the_weights_are_small_arrays():
    assert network.WEIGHTS.stat().st_size < 1_000_000
    assert {own.dtype.name for own in network.shipped().alone.members[0].layers} == {"float32"}


def test_a_short_training_gives_weights_that_match(tmp_path):
    for seed, name in enumerate(["crowd", "throng"], 1):
        (folder := tmp_path / "tables" / name).mkdir(parents=True)
        other = pd.DataFrame(PEOPLE["people"](200, seed=seed))
        other.to_csv(folder / "table.csv", index=False)
        truth = other[["id"]].assign(entity=other.id.map(PEOPLE["who"]))
        truth.to_csv(folder / "truth.csv", index=False)
    weights = tmp_path / "weights.npz"
    flags = "--made-up", "6", "--steps", "250", "--weights", weights, "--folds", tmp_path / "folds"
    subprocess.run([sys.executable, "-m", "training", tmp_path, *flags], cwd=ROOT, check=True)
    with mock.patch.object(network, "WEIGHTS", weights):
        assert f1(dedupe(FRAME)) > 0.9


@pytest.mark.filterwarnings("ignore:the result is a guess")
@pytest.mark.parametrize(
    ("names", "are_one"),
    [
        (("Harlow Bakery", "Harlow Bakry", "Pell"), True),
        (("Jon Smith", "John Smith", "Mary Jones"), True),
        (("Jon Smith", "Jane Smith", "Mary Jones"), False),
        (("Harlow Bakery", "Harlow Garage", "Pell"), False),
        (("Ann Lee", "Ann Reed", "Tom Fox"), False),
        (("iphone 12", "iphone 13", "lamp"), False),
        (("C++", "C", "Java"), False),
    ],
)
def test_a_table_of_three_names(names, are_one):
    first, second, third = (own["entity"] for own in dedupe([{"name": name} for name in names]))
    assert (first == second) == are_one
    assert third not in (first, second)
