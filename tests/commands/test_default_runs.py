"""With no flags, the commands keep all that the records say, and learn it in a fair order."""

import json
import random

import pandas as pd
import pytest
from helpers import (
    accuracy,
    auc,
    cli,
    error,
    flat,
    json_lines,
    make_bags,
    make_measurements,
    make_products,
    people,
    summary,
    with_items,
    write,
)

from streamsim import Matcher, load
from streamsim.connectors import iter_file
from streamsim.connectors._files.reordering import Spool

MEASURED, UNSEEN = make_measurements(4000), make_measurements(1000, seed=1)
SORTED = sorted(MEASURED, key=lambda record: -record["label"])


def saved(records, path):
    if path.suffix == ".jsonl":
        return write(path, records)
    frame = pd.DataFrame(map(flat, records))
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return path


each_format = pytest.mark.parametrize("name", ["pairs.jsonl", "pairs.csv", "pairs.parquet"])


@pytest.mark.parametrize("flags", [[], ["--learner", "matcher"]])
def test_bags_of_words(flags, tmp_path, state):
    cli("replay", write(tmp_path / "pairs", make_bags(1500)), "--state", state, *flags)
    assert auc(load(state), make_bags(300, seed=1)) > 0.98


@each_format
def test_text_beside_a_number_is_kept(name, tmp_path, state):
    records = make_products(700)
    path = saved(records[:500], tmp_path / name)
    cli("replay", path, "--state", state)
    assert isinstance(load(state), Matcher)
    assert auc(load(state), records[500:]) > 0.99
    assert next(iter_file(path))[0]["left"] == records[0]["left"]


def test_text_can_be_left_out_for_a_learner_of_numbers(tmp_path, state):
    path = saved(make_products(50), tmp_path / "pairs.csv")
    assert list(next(iter_file(path, text=False))[0]["left"]) == ["price"]
    cli("replay", path, "--state", state, "--learner", "gcosla")
    assert load(state).features == ("price",)


def test_labels_of_people_with_an_age_do_not_spoil_their_entities(tmp_path, state):
    table, review, result = (tmp_path / name for name in ("people.csv", "review.csv", "out.csv"))
    rows = pd.DataFrame(people(200))
    person = rows.id.str.extract(r"(\d+)")[0].astype(int)
    rows.assign(age=person % 70 + 18).to_csv(table, index=False)
    person.index = rows.id

    def wrong_entities(*flags):
        cli("dedupe", table, "-o", result, *flags)
        found = pd.read_csv(result).entity.to_numpy()
        both = len(set(zip(found, person, strict=True)))
        return 2 * both - len(set(found)) - person.nunique()

    cli("suggest", table, "-n", 100, "-o", review)
    asked = pd.read_csv(review, dtype=str)
    are_same = person[asked.left_id].to_numpy() == person[asked.right_id].to_numpy()
    asked.assign(label=are_same).to_csv(review, index=False)
    cli("replay", review, "--state", state)
    assert wrong_entities("--state", state) <= wrong_entities() < 20


@pytest.mark.parametrize("brands", [200, 2000])
def test_categories_past_the_fiftieth_stay_apart(brands, tmp_path, state):
    chance, records = random.Random(0), []
    for n in range(4000):
        first, second = chance.sample(range(brands), 2)
        left, right = (
            {"brand": f"b{brand}", "price": chance.randrange(99)}
            for brand in (first, first if n % 2 else second)
        )
        records.append({"left": left, "right": right, "label": n % 2})
    path = saved(records[:3500], tmp_path / "pairs.csv")
    cli("replay", path, "--state", state, "--categorical", "brand")
    assert auc(load(state), records[3500:]) > 0.99


def test_names_may_be_spelled_another_way(tmp_path, state):
    cli("replay", write(tmp_path / "pairs", MEASURED), "--state", state)
    other = with_items(lambda item: {k.title(): v for k, v in item.items()}, UNSEEN)
    lines = cli("score", write(tmp_path / "other", other), "--state", state).stdout.splitlines()
    found = [json.loads(line)["similarity"] for line in lines]
    assert found == pytest.approx(load(state).score_many(UNSEEN), abs=1e-6)


@each_format
@pytest.mark.parametrize("flags", [[], ["--learner", "matcher"]])
def test_a_file_that_is_sorted_by_label(name, flags, tmp_path, state):
    said = summary("replay", saved(SORTED, tmp_path / name), "--state", state, *flags)
    assert said["learned"] == len(SORTED)
    assert accuracy(load(state), UNSEEN) > 0.84
    assert said["accuracy"] == pytest.approx(accuracy(load(state), UNSEEN), abs=0.03)


def test_a_file_for_each_label(tmp_path, state):
    for label in 0, 1:
        write(tmp_path / f"{label}.jsonl", [r for r in MEASURED if r["label"] == label])
    cli("replay", tmp_path / "*.jsonl", "--state", state)
    assert accuracy(load(state), UNSEEN) > 0.84


def test_items_that_are_sorted_by_class(tmp_path):
    items = [record["left"] | {"label": int(record["left"]["ratio"] > 0.5)} for record in MEASURED]
    mixed = summary("replay", write(tmp_path / "mixed", items))
    items.sort(key=lambda item: item["label"])
    found = summary("replay", write(tmp_path / "sorted", items))
    assert found["accuracy"] == pytest.approx(mixed["accuracy"], abs=0.02)


def test_a_sorted_file_is_learned_once_and_may_grow(tmp_path, state):
    path = write(tmp_path / "pairs", SORTED)
    first = summary("replay", path, "--state", state)
    assert summary("replay", path, "--state", state) == first
    write(path, SORTED + UNSEEN)
    assert summary("replay", path, "--state", state)["learned"] == len(SORTED + UNSEEN)


def test_a_sorted_file_resumes_where_it_was_stopped(tmp_path, state, stand_in):
    path, blocks = write(tmp_path / "pairs", SORTED), Spool.blocks
    unbroken = summary("replay", path)

    def cut_short(spool, order):
        yield from blocks(spool, order[:2500])
        raise OSError("the disk went away")

    stand_in(Spool, "blocks", cut_short)
    cli("replay", path, "--state", state, "--checkpoint-every", 1000, status=1)
    assert 0 < summary("inspect", state)["learned"] <= 2500
    stand_in(Spool, "blocks", blocks)
    assert "in another order" in error("replay", path, "--state", state, "--in-order")
    assert summary("replay", path, "--state", state) == unbroken


def test_a_file_whose_labels_are_mixed_keeps_its_order(tmp_path):
    path = write(tmp_path / "pairs", json_lines(MEASURED))
    assert summary("replay", path) == summary("replay", path, "--in-order")


@each_format
def test_arrays_are_refused_if_the_files_columns_were_in_another_order(name, tmp_path, state):
    cli("replay", saved(MEASURED[:100], tmp_path / name), "--state", state)
    with pytest.raises(ValueError, match="which value is which"):
        load(state).similarity([0.5, 170, 40_000], [0.6, 180, 50_000])
