"""Rules in a resolver."""

import pickle
import warnings

import pytest
from helpers import cli, error, read_lines, summary, write
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_checks import IDS, check_rules, records, rules

from streamsim import Resolver

ids = st.sampled_from(IDS)
additions = st.tuples(st.just("add"), ids, records)
labels = st.tuples(st.just("label"), ids, ids, st.booleans()).filter(lambda own: own[1] != own[2])
steps = st.one_of(additions, additions, additions, labels, st.tuples(st.just("remove"), ids))


@settings(max_examples=25)
@given(rules, st.lists(steps, min_size=8, max_size=24))
def test_rules_hold_after_every_step(rules, steps):
    resolver, table = Resolver(**rules), {}
    for number, (verb, *arguments) in enumerate(steps):
        resolver = pickle.loads(pickle.dumps(resolver)) if number == 12 else resolver
        with warnings.catch_warnings(action="ignore"):
            getattr(resolver, verb)(*arguments)
        table |= dict([arguments]) if verb == "add" else {}
        table = {name: own for name, own in table.items() if name in resolver}
        book = resolver._resolution.book
        in_force = {p: own.is_match for p, own in book.labels.items() if p not in book.waiting}
        check_rules(table, {name: resolver.entity(name) for name in table}, rules, in_force)


@pytest.fixture
def files(tmp_path):
    crm = "id,name,tax\n1,Ann Lee,\n2,Ann Lee,\n3,Tom Okafor,t7\n"
    return write(tmp_path / "crm.csv", crm), write(tmp_path / "web.csv", "id,name,tax\n1,Zed,T7\n")


def test_files_are_sources_and_the_rules_last(files, state, tmp_path):
    out, flags = tmp_path / "out.jsonl", ("--ids", "separate", "--state", state)
    cli("resolve", files[0], *flags, "--unique", "crm", "--match-on", "Tax")
    cli("resolve", files[1], "--state", state, "--entities", out)
    found = {own["id"]: own["entity"] for own in read_lines(out)}
    assert found == {"crm:1": 1, "crm:2": 2, "crm:3": 3, "web:1": 3}
    assert "was started with these Rules(" in error(
        "resolve", *files, *flags, "--must-agree", "tax"
    )
    cli("resolve", "--state", state, "--kind", "tax=code")
    settings = summary("inspect", state)["settings"]
    assert (settings["unique"], settings["kinds"]) == (["crm"], {"tax": "code"})


def test_an_unknown_source_or_column_is_named(files):
    assert "needs --ids separate" in error("resolve", files[0], "--unique", "crm")
    flags = *files, "--ids", "separate"
    assert "no source shop; the sources are crm, web" in error(
        "resolve", *flags, "--unique", "shop"
    )
    assert "names vat, which no record" in cli("resolve", *flags, "--must-agree", "vat").stderr
