"""Splink and the dedupe library on whole tables, each set up for each set.

`python -m benchmarks.table_peers DATA SET OUTPUT` runs Splink once, to be timed as a command.
"""

import itertools
import logging
import random
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import splink.comparison_level_library as level
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from splink.internals import expectation_maximisation

from . import common
from .table_sets import TableSet


def exact(column):
    return compare.ExactMatch(column).configure(term_frequency_adjustments=True)


def typos(column):
    found = compare.DamerauLevenshteinAtThresholds(column, [1, 2])
    return found.configure(term_frequency_adjustments=True)


def name(column):
    found = compare.JaroWinklerAtThresholds(column, [0.92, 0.85, 0.7])
    return found.configure(term_frequency_adjustments=True)


def custom(column, *conditions, suffix=""):
    levels = [level.NullLevel(column), *map(level.CustomLevel, conditions), level.ElseLevel()]
    return compare.CustomComparison(levels, column + suffix)


def words(column, shares=(0.9, 0.7, 0.5, 0.3, 0.15), side="least"):
    """By the share of the shorter side's words that the other has, or of the longer's."""
    left, right = f"{column}_words_l", f"{column}_words_r"
    share = f"len(list_intersect({left}, {right})) / {side}(len({left}), len({right}))"
    return custom(column, *(f"{share} >= {least}" for least in shares), suffix="_by_words")


def close(column, shares=(0, 0.01, 0.03, 0.1, 0.3)):
    left, right = (f"try_cast({column}_{side} as double)" for side in "lr")
    return custom(column, *(f"abs({left} - {right}) <= {s} * abs({left})" for s in shares))


def days_apart(column):
    gap = f"date_diff('day', try_cast({column}_l as date), try_cast({column}_r as date))"
    return custom(column, *(f"{gap} between 0 and {days}" for days in (1, 4, 10, 30)))


def shares_a(column):
    return {"blocking_rule": f"l.{column} = r.{column}", "arrays_to_explode": [column]}


PEOPLE = [name("first_name"), name("surname"), typos("dob")]
HISTORY = (
    [*PEOPLE, exact("birth_place"), typos("postcode_fake"), exact("gender"), exact("occupation")],
    [("first_name", "surname"), ("dob",), ("postcode_fake",), ("surname", "birth_place")],
    [("first_name", "birth_place"), ("first_name", "occupation"), ("surname", "occupation")],
)
SURVEY = "PARENT SEX ANASC NASCREG CIT ACOM4C STUDIO Q QUAL SETT IREG"
REFERENCES = (
    [
        words("title", (0.9, 0.7), "greatest"),
        words("author", (0.7, 0.3)),
        words("pages", [0.5]),
        exact("year"),
    ],
    [("title",), ("pages", "year")],
    ["rare"],
)
CODES = custom("codes", "len(list_intersect(codes_l, codes_r)) > 0")
# For each set: comparisons, the blocks that it trains and predicts on, and more to predict on.
# `rare` is the three rarest words of a record's first field, and `codes` its words with digits.
SPLINK = {
    **dict.fromkeys(["refs-cytology", "refs-respiratory", "refs-stroke"], REFERENCES),
    "refs-digital-work": (  # Hundreds of editorials share a title and an author.
        [*REFERENCES[0], *map(exact, ["doi", "volume", "number"])],
        [("doi",), ("title", "year", "pages")],
        [("title", "year"), ("author", "year", "pages")],
    ),
    "abebooks": ([words("title"), words("author")], [("title",), ("author",)], ["rare"]),
    "autofj-parliament-members": (
        [words("title", side="greatest"), name("rarest")],
        [("rarest",), ("substr(title, 1, 6)",)],
        ["rare"],
    ),
    "italy-shiw": (
        list(map(exact, SURVEY.split())),
        [("ANASC", "SEX", "NASCREG"), ("IREG", "ACOM4C", "PARENT", "STUDIO", "SETT", "QUAL")],
        [("ANASC", "IREG")],
    ),
    "ons-census-cis": (
        [
            name("pername1"),
            name("pername2"),
            name("enumcap"),
            typos("enumpc"),
            *map(exact, ["sex", "dob_day", "dob_mon", "dob_year"]),
        ],
        [("pername1", "pername2"), ("dob_day", "dob_mon", "dob_year")],
        [("enumpc",), ("enumcap",)],
    ),
    "rldata10000": (
        [
            name("fname_c1"),
            name("lname_c1"),
            *map(exact, ["fname_c2", "lname_c2", "born", "bm", "bd"]),
        ],
        [("fname_c1", "lname_c1"), ("born", "bm", "bd")],
        [
            ("fname_c1", "born"),
            ("lname_c1", "born"),
            ("fname_c1", "bm", "bd"),
            ("lname_c1", "bm", "bd"),
        ],
    ),
    "people": (
        [*PEOPLE, exact("city"), compare.EmailComparison("email")],
        [("first_name", "surname"), ("dob",), ("email",)],
        [("surname",), ("first_name",), ("city",)],
    ),
    "history-10k": HISTORY,
    "history-50k": HISTORY,
    "cora": (
        [words("title"), words("author"), words("venue"), words("pages"), exact("year")],
        [("title",), ("author",), ("pages",)],
        ["rare"],
    ),
    "patents": (
        [name("name"), words("coauthor", (0.5, 0.2)), words("classes", (0.7, 0.3)), exact("lat")],
        [("name",), ("lat", "lng"), ("classes",)],
        ["rare"],
    ),
    "cds": (
        [name("artist"), name("title"), words("tracks", (0.9, 0.7)), exact("genre"), exact("year")],
        [("title",), ("tracks",), ("artist", "year")],
        [("artist",)],
    ),
    "abt-buy": (
        [words("name"), CODES, words("description"), close("price")],
        [("code",), ("rarest",)],
        ["rare", "codes"],
    ),
    "payments": (
        [close("amount"), name("memo"), days_apart("transaction_date")],
        [("memo",), ("amount",)],
        [("substr(memo, 1, 5)",), ("substr(memo, 1, 3)", "round(ln(cast(amount as double) + 1))")],
    ),
    "amazon-google": (
        [words("title"), words("description"), name("manufacturer"), close("price")],
        [("rarest",), ("price",)],
        ["rare"],
    ),
    "walmart-amazon": (
        [words("title"), CODES, typos("modelno"), exact("brand"), close("price")],
        [("modelno",), ("rarest",)],
        ["rare", "codes"],
    ),
    "dblp-acm": (
        [words("title"), words("authors"), close("year", [0])],
        [("title",), ("authors",)],
        ["rare"],
    ),
    "restaurants": (
        [name("name"), typos("phone_number"), name("street")],
        [("name",), ("phone_number",), ("street",)],
        ["rare"],
    ),
}
_MAIN_FIELD = {"cora": "title"}


def prepared(data):
    """In lower case and without punctuation, with the lists of words that the set-up names."""
    frames = data.frames()
    table, setup = pd.concat(frames, ignore_index=True), repr(SPLINK[data.name][1:])
    table = table.rename(columns={"by": "born"})  # A word of SQL.
    setup += str([own.get_comparison("duckdb").as_dict() for own in SPLINK[data.name][0]])
    for column in table.columns[1:]:
        if (
            not table[column].str.fullmatch(r"[-\d.]*|.*@.*").mean() > 0.9
            or column == "phone_number"
        ):
            table[column] = table[column].str.lower().str.replace(r"[^\w\s]", "", regex=True)
        table[column] = table[column].str.strip().where(table[column].str.strip() != "", None)
        if f"{column}_words" in setup:
            table[f"{column}_words"] = [
                t and sorted(set(t.split())) for t in table[column].fillna("")
            ]
            table[f"{column}_words"] = table[f"{column}_words"].where(table[column].notna(), None)
    if "rare" in setup:
        main = table[_MAIN_FIELD.get(data.name, table.columns[1])].fillna("").str.split()
        counts = main.explode().value_counts().to_dict()
        rare = [
            sorted({w for w in own if counts[w] > 1}, key=lambda w: (counts[w], w)) for own in main
        ]
        codes = [
            [w for w in own if len(w) > 4 and not w.isalpha() and counts[w] < 30] for own in rare
        ]
        table["rare"], table["codes"] = (
            [own[:3] or None for own in rare],
            [own or None for own in codes],
        )
        table["rarest"], table["code"] = (
            [next(iter(own), None) for own in c] for c in (rare, codes)
        )
    starts = np.cumsum([0, *map(len, frames)])
    return [table[start:stop] for start, stop in itertools.pairwise(starts)]


def clamped(fixed, level, column, found, fill=expectation_maximisation.populate_m_u_from_lookup):
    for row in found.get(column, {}).values():
        row |= {n: max(row[n], 1e-12) for n in ("m_probability", "u_probability") if n in row}
    fill(fixed, level, column, found)


def splink_results(data, thresholds=(0.5, 0.9)):
    comparisons, training, more = SPLINK[data.name]
    blocks = [shares_a(own) if isinstance(own, str) else block_on(*own) for own in training + more]
    settings = SettingsCreator(
        link_type="link_only" if data.is_linked else "dedupe_only",
        unique_id_column_name="id",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=blocks,
        retain_matching_columns=False,
    )
    database = DuckDBAPI()
    names = zip(prepared(data), "ab", strict=False)
    linker = Linker(
        [database.register(t, dataset_display_name=n) for t, n in names], settings, "ERROR"
    )
    linker.training.estimate_probability_two_random_records_match(blocks[:1], recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for block in blocks[: len(training)]:
        # Splink refuses its own estimate where one underflows to 0, as on cds.
        with mock.patch.object(expectation_maximisation, "populate_m_u_from_lookup", clamped):
            linker.training.estimate_parameters_using_expectation_maximisation(block)
    scored = linker.inference.predict(min(thresholds))
    for threshold in thresholds:
        if data.is_linked:
            pairs = (
                scored.as_duckdbpyrelation().df().sort_values("match_probability", ascending=False)
            )
            yield one_each(pairs[pairs.match_probability > threshold][["id_l", "id_r"]].to_numpy())
        else:
            found = linker.clustering.cluster_pairwise_predictions_at_threshold(scored, threshold)
            yield found.as_duckdbpyrelation().df().rename(columns={"cluster_id": "entity"})


def one_each(pairs):
    taken, kept = set(), []
    for pair in pairs:
        if taken.isdisjoint(pair):
            taken.update(pair)
            kept.append(pair)
    return pd.DataFrame(kept, columns=["left_id", "right_id"])


def splink_f1(data):
    """At whichever of two thresholds suits the answers best."""
    return max(map(data.f1, splink_results(data)))


# For each set, the fields that the dedupe library compares as short strings, and as long text.
DEDUPE = {
    "people": (["first_name", "surname", "dob", "city", "email"], []),
    "cora": (["author", "title", "venue", "pages", "year"], ["title"]),
}


def dedupe_f1(data, labels=200):
    """After correct answers to its own questions."""
    import dedupe

    random.seed(0)
    np.random.seed(0)
    (frame,), (short, long) = data.frames(), DEDUPE[data.name]
    records = {
        r["id"]: {k: v.lower() or None for k, v in r.items()} for r in frame.to_dict("records")
    }
    truth = {key.lower(): entity for key, entity in data.truth.items()}
    fields = [dedupe.variables.String(own, has_missing=True) for own in short]
    fields += [dedupe.variables.Text(own, frame[own].str.lower(), has_missing=True) for own in long]
    model = dedupe.Dedupe(fields, num_cores=0, in_memory=True)
    model.prepare_training(records)
    for _ in range(labels):
        pair = model.uncertain_pairs()[0]
        is_match = truth[pair[0]["id"]] == truth[pair[1]["id"]]
        model.mark_pairs({"match": [pair] * is_match, "distinct": [pair] * (not is_match)})
    model.train()
    found = [(own, n) for n, (ids, _) in enumerate(model.partition(records, 0.5)) for own in ids]
    return data.f1(pd.DataFrame(found, columns=["id", "entity"]))


def run():
    rows = ([own, splink_f1(TableSet(own))] for own in sorted(SPLINK))
    common.table("Splink's pairwise F1, with no labels", ["Set", "F1"], rows)
    rows = ([own, dedupe_f1(TableSet(own))] for own in DEDUPE)
    common.table("The dedupe library's, with 200 labels", ["Set", "F1"], rows)


logging.getLogger("splink").setLevel(logging.ERROR)

if __name__ == "__main__":
    common.DATA = Path(sys.argv[1])
    (result,) = splink_results(own := TableSet(sys.argv[2]), thresholds=[0.9])
    result[["id", "entity"]].to_csv(sys.argv[3], index=False)
