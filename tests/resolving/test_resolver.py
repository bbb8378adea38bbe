"""The promises of a `Resolver`."""

import pickle
import sqlite3
import warnings
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest
from helpers import PEOPLE, people
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import Resolver, dedupe, load, save
from streamsim._resolving import upkeep
from streamsim._resolving.arrivals import Arrivals
from streamsim._resolving.fields import fields_of
from streamsim._resolving.resolution import Options, Resolution
from streamsim._tables.entities.membership import Membership

ROWS = people(600)
FEW = sorted(people(14), key=lambda row: row["id"])
names = st.integers(0, 9)
operations = st.lists(
    st.tuples(st.just("add"), names, st.sampled_from(FEW))
    | st.tuples(st.just("add"), names, st.sampled_from(FEW[:4]))
    | st.tuples(st.just("remove"), names)
    | st.tuples(st.just("label"), names, names, st.booleans()).filter(lambda o: o[1] != o[2]),
    min_size=15,
    max_size=40,
)


def fed(rows, resolver=None):
    resolver = Resolver() if resolver is None else resolver
    return resolver, [change for row in rows for change in resolver.add(row["id"], row)]


def groups_of(entities):
    groups = defaultdict(set)
    for name, entity in entities.items():
        groups[entity].add(name)
    return groups


def check_ids_last(before, after, used):
    old, new = groups_of({n: e for n, e in before.items() if n in after}), groups_of(after)
    assert used.isdisjoint(new.keys() - set(before.values()))
    for entity, members in old.items():
        parts = Counter(after[name] for name in members)
        largest = max(parts.values())
        if entity in new:
            assert parts[entity] == largest
        else:  # Its largest part has joined one at least as large.
            hosts = [host for host, size in parts.items() if size == largest and host in old]
            assert any(len(old[host] & new[host]) >= largest for host in hosts)


def standing(labels, present):
    """Those between present records that no later ones contradict."""
    kept = {}
    for pair, is_match in reversed(labels.items()):
        if pair <= present:
            trial, group = kept | {pair: is_match}, {name: {name} for name in present}
            for a, b in (own for own, y in trial.items() if y):
                group |= dict.fromkeys(both := group[a] | group[b], both)
            kept = trial if all(y or b not in group[a] for (a, b), y in trial.items()) else kept
    return kept


@settings(max_examples=25)
@given(operations)
def test_ids_last_changes_are_told_and_labels_are_law(steps):
    resolver, told, used, labels = Resolver(), {}, set(), {}
    for verb, *arguments in steps:
        before, studies = dict(told), resolver._resolution.scorer
        with warnings.catch_warnings(action="ignore"):
            changes = getattr(resolver, verb)(*arguments)
        assert all(before.get(name) != entity for name, entity in changes)
        told = {name: entity for name, entity in (told | dict(changes)).items() if entity}
        assert told == {name: resolver.entity(name) for name in range(10) if name in resolver}
        assert all(set(resolver.members(e)) == own for e, own in groups_of(told).items())
        if resolver._resolution.scorer is studies:  # A study is a second step.
            check_ids_last(before, told, used)
        used |= set(told.values())
        if verb == "label":
            labels.pop(pair := frozenset(arguments[:2]), None)
            labels[pair] = arguments[2]
        law = standing(labels, told.keys())
        labels = {pair: y for pair, y in labels.items() if pair in law or not pair <= told.keys()}
        assert all((told[a] == told[b]) == y for (a, b), y in law.items())


def test_it_finds_what_dedupe_does_and_says_little():
    resolver, changes = fed(ROWS)
    ids = [row["id"] for row in ROWS]
    batch = PEOPLE["pairwise_f1"](ids, [row["entity"] for row in dedupe(ROWS)])
    assert PEOPLE["pairwise_f1"](ids, list(map(resolver.entity, ids))) > batch - 0.03
    assert len(changes) < 1.2 * len(ROWS)
    (entity, probability), *others = resolver.match(ROWS[0] | {"town": "Elsewhere"})
    assert (entity, len(others), len(resolver)) == (resolver.entity(ids[0]), 2, 600)
    assert probability > 0.9 > others[0][1]


def test_batches_and_restarts_change_nothing(monkeypatch):
    """With so small a sample, most second looks are spread over the records that follow."""
    for name, value in {"SAMPLE": 60, "_SPAN": 16, "_EVERY": 8}.items():
        monkeypatch.setattr(upkeep, name, value)
    rows = [ROWS[n % 200] | {"id": ROWS[n]["id"]} for n in range(250)]
    rows += [row | {"town": "Moved"} for row in rows[:20]]
    together = Resolution.empty(Options())
    expected = [change[:2] for change in together.add([(r["id"], fields_of(r, ())) for r in rows])]
    resolver, changes = Resolver(), []
    for start in range(0, len(rows), 45):
        resolver, more = fed(rows[start : start + 45], pickle.loads(pickle.dumps(resolver)))
        changes += more
    assert changes == expected


def test_a_second_look_at_one_entity_keeps_its_neighbours_whole():
    resolver = fed(ROWS[:100] + [ROWS[500] | {"id": n} for n in range(30)])[0]
    entity, groups = resolver.entity(0), resolver._resolution.membership
    resolver.label(0, stranger := ROWS[0]["id"], True)
    members = resolver.members(entity)
    groups.move(max(groups.members[entity]), alone := groups.new_entity(), 1.0)
    resolver._resolution._regroup({alone})
    assert (resolver.members(entity), stranger in members) == (members, True)


def test_labels_teach_and_that_is_saved(tmp_path):
    """Here a household is one entity, which only labels can show."""
    rows = [row for row in people(500) if row["id"].endswith("-0")]
    others = zip(rows[:120], people(120, seed=5), strict=True)
    more = [
        a | {n: b[n] for n in ("name", "born", "phone")} | {"id": a["id"] + "x"} for a, b in others
    ]
    resolver = fed(rows + more)[0]

    def found():
        return np.mean(
            [resolver.entity(r["id"]) == resolver.entity(r["id"][:-1]) for r in more[40:]]
        )

    before = found()
    for row, stranger in zip(more[:25], rows[200:], strict=False):
        resolver.label(row["id"], row["id"][:-1], True)
        resolver.label(row["id"], stranger["id"], False)
    assert found() > max(0.8, before + 0.05)
    save(resolver, tmp_path / "saved")
    assert fed(ROWS[:30], load(tmp_path / "saved"))[1] == fed(ROWS[:30], resolver)[1]


def test_what_a_record_alone_held_together_comes_apart():
    resolver = fed(ROWS[:100])[0]
    ann, tom = {"name": "Ann", "phone": "0700111222"}, {"surname": "Okafor", "street": "4 Mill Row"}
    for name, record in {
        "a": ROWS[200],
        "a2": ROWS[200],
        "b": ROWS[300],
        "bridge": ann | tom,
    }.items():
        resolver.add(name, record)
    resolver.label("a", "bridge", True)
    resolver.label("b", "bridge", True)
    entity = resolver.entity("a")
    assert resolver.entity("b") == entity
    changes = dict(resolver.remove("bridge"))
    assert changes["bridge"] is None
    assert resolver.entity("a") == resolver.entity("a2") == entity != changes["b"]
    assert resolver.remove("bridge") == []


def test_a_large_entity_stays_whole_as_its_records_go():
    resolver = fed(ROWS[:100] + [ROWS[500] | {"id": n} for n in range(60)])[0]
    entity = resolver.entity(0)
    for name in range(40):
        resolver.remove(name)
    assert set(resolver.members(entity)) >= set(range(40, 60))


def test_records_with_other_fields_are_soon_matched():
    resolver = fed(ROWS[:300])[0]
    for n, row in enumerate(ROWS[300:315] * 2):
        resolver.add(n, {f"their {name}": cell for name, cell in row.items() if name != "id"})
    assert [resolver.entity(n) for n in range(15)] == [resolver.entity(n) for n in range(15, 30)]


def test_vectors_are_matched():
    random, resolver = np.random.default_rng(0), Resolver()
    vectors = random.normal(size=(100, 32)).repeat(2, axis=0) + random.normal(0, 0.05, (200, 32))
    for name, vector in enumerate(vectors):
        resolver.add(name, {"shape": "round", "look": vector})
    entities = list(map(resolver.entity, range(200)))
    assert PEOPLE["pairwise_f1"]([f"{n // 2}-" for n in range(200)], entities) > 0.9


def test_every_label_waits_for_its_records():
    resolver = Resolver()
    for n in range(1, 100_002):
        resolver.label("a", n, False)
    for name in "a", 0, 1:
        resolver.add(name, ROWS[0])
    assert resolver.entity("a") == resolver.entity(0) != resolver.entity(1)


@pytest.mark.parametrize(
    ("verb", "arguments", "cause"),
    [
        ("add", (None, ROWS[0]), "an id is"),
        ("add", (1.5, ROWS[0]), "an id is"),
        ("add", ("a", [1, 2]), "a record is a dict"),
        ("add", (ROWS[0]["id"], [1, 2]), "a dict or a string"),
        ("label", ("a", "a", True), "both its ids"),
        ("label", ("a", "b", "maybe"), "True or False"),
        ("entity", ("nobody",), "no record 'nobody'"),
    ],
)
def test_a_bad_call_changes_nothing(verb, arguments, cause):
    resolver = fed(ROWS[:5])[0]
    before = pickle.dumps(resolver)
    with pytest.raises((ValueError, KeyError), match=cause):
        getattr(resolver, verb)(*arguments)
    assert pickle.dumps(resolver) == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE records SET entity = 99 WHERE place = 1", "checksum"),
        ("DELETE FROM records WHERE place = 1", "wrong number of records"),
        ("DROP TABLE parts", "damaged"),
        ("PRAGMA user_version = 99", "upgrade streamsim"),
    ],
)
def test_a_damaged_store_is_refused(damage, cause, tmp_path):
    save(fed(ROWS[:5])[0], path := tmp_path / "saved")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(damage)
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_a_study_of_all_the_records_gives_the_entities_of_dedupe():
    rows, resolution = ROWS[:255], Resolution.empty(Options())
    list(resolution.add([(row["id"], fields_of(row, ())) for row in rows]))
    assert resolution.schedule.next_changes == 511
    found = {row["id"]: resolution.membership.entity[place] for place, row in enumerate(rows)}
    expected = {own["id"]: own["entity"] for own in dedupe(rows)}
    assert {*map(frozenset, groups_of(found).values())} == {
        *map(frozenset, groups_of(expected).values())
    }


@pytest.mark.parametrize(("between", "entities"), [(-9.0, 2), (3.0, 1)])
def test_large_entities_merge_only_if_their_members_agree(between, entities):
    """A new record matches one member of each, and those two match each other."""
    groups = Membership(3)
    for place in range(40):
        groups.put(place, 1 + place // 20)

    def score(pairs):
        return np.where((np.sort(pairs) == [0, 20]).all(axis=1), 5.0, between)

    arrivals = Arrivals(np.array([[40, 0], [40, 20]]), np.array([6.0, 5.0]), score, 0.5)
    arrivals.place(40, groups, lambda *_: True)
    assert len(groups.members) == entities
