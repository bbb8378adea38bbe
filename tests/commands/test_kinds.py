"""Kinds of column: how each is recognised, what it takes for equal, and how to correct it."""

import logging
import random

import numpy as np
import pandas as pd
import pytest
from helpers import cli, error, people

from streamsim import Resolver, dedupe
from streamsim._kernels.text.alignment import FIGURES
from streamsim._tables.columns.cells import columns_of
from streamsim._tables.columns.comparison import EQUAL
from streamsim._tables.columns.study import Study
from streamsim._tables.columns.table import Table

pytestmark = pytest.mark.filterwarnings("ignore:the result is a guess")


def study_of(name, cells):
    return Study(Table.unnamed(len(cells), columns_of([{name: cell} for cell in cells])), [])


# A column's name and its kind, then two spellings of one value, and another value.
@pytest.mark.parametrize(
    ("name", "kind", "cells"),
    [
        ("x", "email", ["Ann+shop@post.example", "mailto:ann@post.example", "an@post.example"]),
        ("Tel.", "phone", ["+44 113 496 0123", "0113 4960123", "0113 4960124"]),
        ("x", "phone", ["(415) 555-0123", "+1 415 555 0123", "415.555.0124"]),
        ("x", "identifier", ["https://doi.org/10.5555/AB.1", "10.5555/ab.1", "10.5555/ab.2"]),
        ("passportNo", "identifier", ["0012 3456", "123456", "123465"]),
        ("DOB", "birth-date", ["23/04/1980", "1980-04-23", "24/04/1980"]),
        ("birth_month", "birth-date", ["04", "4.0", "5"]),
        ("birth_place", "place", ["Казань", "KAZAN", "Kaluga"]),
        ("zip", "place", ["02134", "2134.0", "02135"]),
        ("lat", "coordinate", ["53.80", "53.8", "53.81"]),
        ("x", "amount", ["$1,200.00", "$1200", "$12.00"]),
        ("Gender", "sex", ["Female", "F", "male"]),
        ("x", "address", ["12 North Mill Road Apt 3", "12 N Mill Rd #3", "12 N Mill Rd Apt 4"]),
        ("x", "organisation", ["Pell Tools Limited", "Pell Tools, Ltd.", "Pell Toys Inc"]),
        ("会社名", "organisation", ["株式会社青空", "青空（株）", "青山株式会社"]),
        ("firstName", "given-name", ["Dr. Zoë", "zoe", "Zola"]),
        ("Nachname", "surname", ["Müller", "MULLER", "Möller"]),
        ("x", "person", ["Okafor, John", "Mr John Okafor", "Joan Okafor"]),
        ("authors", "authors", ["Lee A and Reed P", "Lee A; Reed P et al.", "Lee A"]),
        ("title", "title", ["Tides: Part II", "Tides, part 2", "Tides: Part I"]),
        ("x", "code", ["AB-12", "ab12", "AB-21"]),
        ("x", "text", ["A+", "a+", "A-"]),
    ],
)
def test_a_column_is_recognised_and_cleaned(name, kind, cells):
    study = study_of(name, cells)
    assert study.stats.texts[0].kind == kind
    assert (study.compare(np.array([[0, 1], [0, 2]])).levels[0] == EQUAL).tolist() == [True, False]


@pytest.mark.parametrize(
    ("left", "right", "least_found", "numbers_differ"),
    [
        ("kx ts208w phone", "phone KXTS208W", 1, False),
        ("glacier national park", "glacier np", 0.7, False),
        ("wilhelmina fairweather", "w fairwaether", 0.6, False),
        ("card 64gb", "card 64 gb", 1, False),
        ("card 64gb", "card 128gb", 0.3, True),
        ("route 007", "route 7", 1, False),
    ],
)
def test_words_are_aligned(left, right, least_found, numbers_differ):
    whole = study_of("x", [left, right]).compare(np.array([[0, 1], [1, 0]])).whole / 255
    assert whole[0].tolist() == whole[1].tolist()
    assert (
        least_found - 0.01 < whole[0, FIGURES.index("share found in the field")] < least_found + 0.2
    )
    assert (whole[0, FIGURES.index("numbers not found")] > 0) == numbers_differ


def test_a_first_word_that_differs_is_told_from_a_last():
    study = study_of("x", ["ann vale", "tom vale", "ann reed"])
    whole = study.compare(np.array([[0, 1], [0, 2]])).whole
    assert (whole[:, FIGURES.index("first words not found")] > 0).tolist() == [True, False]


def test_a_kind_can_be_given(tmp_path):
    rows = [{"who": "Nwosu, Chidi"}, {"who": "Prof. Chidi Nwosu"}, {"who": "Tanaka, Yui"}]
    pd.DataFrame(rows).to_csv(file := tmp_path / "table.csv", index=False)
    assert "who (text)" in cli("dedupe", file).stderr
    assert "who (person)" in cli("dedupe", file, "--kind", "Who=person").stderr
    assert dedupe(rows, kinds={"who": "person"})[1]["confidence"] > 0.99
    resolver = Resolver(kinds={"Who": "person"})
    for number, row in enumerate(rows):
        resolver.add(number, row)
    assert resolver.match(rows[0])[0][1] > 0.99
    assert resolver._resolution.scorer.model.stats.texts[0].kind == "person"


def test_a_kind_or_a_column_that_is_unknown_is_named(tmp_path):
    (file := tmp_path / "table.csv").write_text("id,who\n1,Ann\n")
    for command in "dedupe", "resolve":
        assert "no kind 'human'; the kinds are email" in error(command, file, "--kind", "who=human")
        assert "COLUMN=KIND" in error(command, file, "--kind", "who")
    assert "no column whom" in error("dedupe", file, "--kind", "whom=person")


def test_a_filler_is_found_by_how_it_behaves(caplog):
    frame, chance = pd.DataFrame(people(400)), random.Random(0)
    lack = frame.index[[chance.random() < 0.2 for _ in frame.index]]
    blank, filled = frame.copy(), frame.copy()
    blank.loc[lack, "phone"], filled.loc[lack, "phone"] = "", "0113 496 0999"
    with caplog.at_level(logging.INFO, "streamsim"):
        assert dedupe(filled).equals(dedupe(blank))
    assert f"960999' ({len(lack)})" in caplog.text
