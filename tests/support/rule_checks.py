"""What rules promise of entities, checked by their definition."""

import itertools

from hypothesis import strategies as st

# Few values, so that scores, rules and labels often conflict. An id starts with its source.
records = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["Ann Lee", "Anne Lee", "Tom Okafor", "Pat Reed"]),
        "tax": st.sampled_from(["", "", "unknown", "t1", "T-1", "t2", "t3"]),
        "mail": st.sampled_from(["", "n/a", "ma", "mb", "mc"]),
        "street": st.sampled_from(["", "Mill", "Weir"]),
    }
)
IDS = [f"{source}:{number}" for source in "ab" for number in range(4)]
rules = st.fixed_dictionaries(
    {
        "unique": st.sampled_from([[], ["a"], ["a", "b"]]),
        "match_on": st.sampled_from([[], [["mail"]], [["mail"], ["name", "street"]]]),
        "must_agree": st.sampled_from([[], ["tax"], ["tax", "street"]]),
    }
)


def _value(record, column):
    return "" if record[column] in ("unknown", "n/a") else record[column].lower().replace("-", "")


def _groups(names, pairs):
    group = {name: frozenset([name]) for name in names}
    for a, b in pairs:
        group |= dict.fromkeys(both := group[a] | group[b], both)
    return group


def check_rules(table, entity, rules, labels):
    """`table` and `entity` are by id. `labels` are those in force, by pair."""

    def are_forbidden(a, b):
        values = ({_value(table[own], name) for own in (a, b)} for name in rules["must_agree"])
        is_twice = a[0] == b[0] and a[0] in rules["unique"]
        return is_twice or any(len(own - {""}) == 2 for own in values)

    def are_matched(a, b):
        return any(
            all(_value(table[a], name) == _value(table[b], name) != "" for name in columns)
            for columns in rules["match_on"]
        )

    pairs, yes = list(itertools.combinations(table, 2)), [p for p, y in labels.items() if y]
    together = [(a, b) for a, b in pairs if entity[a] == entity[b]]
    labelled, bound = (
        _groups(table, yes),
        _groups(table, yes + [p for p in together if are_matched(*p)]),
    )
    assert all((entity[a] == entity[b]) == y for (a, b), y in labels.items())
    # Only labels may overrule a rule that parts records.
    assert all(b in labelled[a] for a, b in together if are_forbidden(a, b))
    # Only those two may overrule a rule that matches them, and not what scores have joined.
    for a, b in (pair for pair in pairs if are_matched(*pair) and pair not in together):
        across = itertools.product(bound[a], bound[b])
        assert any(
            are_forbidden(x, y) or labels.get((min(x, y), max(x, y))) is False for x, y in across
        )
