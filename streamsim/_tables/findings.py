"""What a user should be told about how a table was matched."""

import math

import numpy as np
from scipy.special import expit

from .._base.checks import brief
from .._base.errors import warn
from .entities import Entities
from .judge import Judge
from .labels import Labels
from .model_judge import ModelJudge
from .pairs import distinct_pairs
from .table_judge import TableJudge

_LEAST_RECORDS, _LEAST_LABELS = 20, 20
_LARGE_SHARE, _LARGE = 0.01, 20  # An entity with more of the table, and more records, is checked.


def deciding_fields(judge: TableJudge) -> list[str]:
    """The fields whose evidence best parts the likely matches from the other candidates."""
    some = slice(0, None, 1 + len(judge.pairs) // 100_000)
    evidence, are_likely = judge.start.evidence(judge.compared.only(some)), judge.log_odds[some] > 0
    if not are_likely.any():
        return []
    leads = evidence[are_likely].mean(axis=0)
    leads -= evidence[~are_likely].sum(axis=0) / max(1, (~are_likely).sum())
    order = np.argsort(-leads, kind="stable")
    return [judge.study.fields[j].name for j in order if leads[j] > leads.max() / 3]


def warn_if_guessing(judge: Judge, labels: Labels) -> None:
    kinds = set(labels.are_matches.tolist())
    if len(kinds) == 1 and isinstance(judge, TableJudge):
        word = "yes" if True in kinds else "no"
        warn(f"every label is {word}, so they bind their own pairs and teach nothing about others")
    if (cause := _cause_for_doubt(judge)) and (len(kinds) < 2 or len(labels.pairs) < _LEAST_LABELS):
        warn(f"the result is a guess, because {cause}; label some pairs from `suggest`")


def _cause_for_doubt(judge: Judge) -> str | None:
    if isinstance(judge, ModelJudge):
        return None if judge.model.seen else "the table holds only measurements"
    assert isinstance(judge, TableJudge)
    if judge.table.size < _LEAST_RECORDS:
        return "there are so few records"
    if judge.study.norms.information < 0.8 * math.log(judge.table.size):
        return "the fields say too little to tell so many records apart"
    return (
        "records are alike by degrees, with no clear groups"
        if judge.start.terms.is_doubtful
        else None
    )


def warn_if_swallowed(entities: Entities, judge: Judge, threshold: float) -> None:
    """Of a large entity that is a chain: its members, taken at random, mostly don't match."""
    numbers, random = entities.numbers, np.random.default_rng(0)
    sizes = np.bincount(numbers)
    for entity in np.flatnonzero(sizes > max(_LARGE, _LARGE_SHARE * len(numbers))):
        members = np.flatnonzero(numbers == entity)
        pairs = distinct_pairs(random.choice(members, (200, 2)))
        share = (expit(judge.score(pairs)) > threshold).mean()
        is_trusted = share >= 0.4
        if isinstance(judge, ModelJudge) and 2 * len(members) > len(numbers):
            is_trusted = False  # A model that calls everything a match agrees with itself.
        if not is_trusted:
            warn(
                f"the entity of {brief(judge.table.ids[members[0]])} has {len(members):,} records, "
                f"{len(members) / len(numbers):.0%} of the table, which is more than their links "
                "support; label some pairs from `suggest`, or raise the threshold"
            )
            return
