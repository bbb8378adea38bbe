"""What the log says of how a table's columns were read, and of its rules."""

import logging

import numpy as np

from streamsim._base.checks import brief, listed
from streamsim._base.errors import warn
from streamsim._tables.columns.cells import text_of
from streamsim._tables.columns.grouping import OTHERS
from streamsim._tables.columns.study import Study
from streamsim._tables.entities.clustering import Clustering
from streamsim._tables.entities.rules import MIXED, Rules, marks_of_groups

from .._base.errors import InputError
from .inputs import Inputs

log = logging.getLogger("streamsim")

_CROWD = 100  # Records with one value of a rule that matches them.


def describe_columns(study: Study, inputs: Inputs) -> None:
    """It is an error if there is none to compare."""
    sources, texts = inputs.sources, study.stats.texts
    kinds = [f"{own.name} ({own.kind})" for own in texts]
    kinds += [f"{own.name} (vector)" for own in study.stats.vectors]
    unwanted = {n: "as asked" for own in sources for n in own.named if n not in own.chosen}
    out = [f"{n or 'unnamed'} ({why})" for n, why in (unwanted | study.stats.left_out).items()]
    names = " and ".join(own.sheet.name for own in sources)
    rest = f". Leaving out {listed(out)}" if out else ""
    if not kinds:
        raise InputError(f"{names} has no column to compare{rest}")
    ids = listed(dict.fromkeys(filter(None, (own.id_column for own in sources))))
    log.info("%s: comparing %s%s", names, listed(kinds, 40), f"; ids {ids}" * bool(ids) + rest)
    if blanks := study.placeholders.most_common():
        log.info("taken for missing: %s", listed((f"{brief(v)} ({n:,})" for v, n in blanks), 8))
    lone = next((own.columns for own in texts if own.name == OTHERS), [])
    only = [[name for name in own.chosen if name in lone] for own in sources]
    if inputs.table.is_linked and all(only) and len(kinds) - 1 <= max(map(len, only)):
        each = (
            f"only {s.sheet.name} has {listed(own)}" for s, own in zip(sources, only, strict=True)
        )
        warn(
            f"the tables share few columns: {'; '.join(each)}. Those are compared as one text, "
            "and would match better if renamed alike"
        )


def describe_rules(rules: Rules, entities: Clustering, inputs: Inputs) -> None:
    """Values that match a crowd, and how often each rule gave way to one that outranks it."""
    (marks, keys), numbers = entities.ruling, entities.numbers
    mixed = (marks_of_groups(marks, numbers, len(numbers)) == MIXED).sum(axis=0).tolist()
    names = [f"{n} must agree" for n in rules.must_agree] + [f"{n} is unique" for n in rules.unique]
    conflicts = dict(zip(names, mixed, strict=True))
    for columns, own in zip(rules.match_on, keys.T, strict=True):
        rows, name = np.flatnonzero(own), " and ".join(columns)
        _, firsts, which, counts = np.unique(own[rows], True, True, True)
        homes = marks_of_groups(2 * numbers[rows, None] + 1, which, len(counts))
        conflicts[f"equal {name} match"] = int((homes == MIXED).sum())
        if counts.max(initial=0) >= _CROWD:
            record = inputs.table.record(row := rows[firsts[counts.argmax()]])
            value = " ".join(text_of(record.get(own)) for own in columns).strip()
            warn(
                f"{counts.max():,} records are equal in {name}, such as {inputs.name_of(row)}, and "
                f"so are matched. If {brief(value)} means that it is not known, give it as missing"
            )
    for rule, count in conflicts.items():
        log.info("conflicts in which the rule that %s gave way: %s", rule, f"{count:,}")
