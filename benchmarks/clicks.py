"""Learning to search from matches alone."""

import numpy as np

from streamsim import FactoredGCosLA, Index, Matcher
from streamsim._feeding.batches import item_rows
from streamsim._feeding.candidates import plain_finder
from streamsim._feeding.choices import CANDIDATES
from streamsim._feeding.ranking import learn_ranking
from streamsim._learners.base import trainer_of

from .common import pair_set, table
from .finding import Records
from .records import LARGE


def embeddings(name):
    data = pair_set(name)
    pairs = np.vstack([data.train, data.test])
    left, right = (
        {i: data.items[i] for i in np.unique(pairs[:, side]).tolist()} for side in (0, 1)
    )
    return left, right, {(a, b) for a, b, y in pairs.tolist() if y}


def recalls(template, left, right, matches, seed):
    """Untrained, then with negatives from the table of items, and from the last items clicked."""
    random, names, items = np.random.default_rng(seed), list(right), list(right.values())
    queries = random.permutation(sorted({a for a, _ in matches})).tolist()
    held = set(queries[: len(queries) * 2 // 5])
    train = [
        match for match in random.permutation(sorted(matches)).tolist() if match[0] not in held
    ]
    plain = Matcher()
    features, rows = item_rows(trainer_of(plain), items)
    finder = plain_finder(rows)
    trainer_of(plain).model.survey(features, rows)
    from_table, from_clicks = template.clone(), template.clone()
    for a, b in train:
        near = finder.nearest(item_rows(trainer_of(plain), [left[a]])[1], CANDIDATES)[0]
        learn_ranking(
            trainer_of(from_table), [left[a], right[b], *(items[i] for i in near if i >= 0)], 0
        )
        from_clicks.learn_ranking(left[a], right[b])
    for model in plain, from_table, from_clicks:
        (index := Index(model)).add(names, items)
        yield np.mean([(a, index.search(left[a], 1)[0][0]) in matches for a in held])


def run():
    sets = {r.name: (Matcher(), r.left, r.right, r.matches) for r in map(Records, LARGE)}
    for model in FactoredGCosLA(), Matcher():
        sets[f"abt-buy embeddings, `{type(model).__name__}`"] = model, *embeddings("abt-buy")
    rows = (
        [name, *np.mean([list(recalls(*own, seed)) for seed in range(5)], axis=0).tolist()]
        for name, own in sets.items()
    )
    table(
        "Recall at 1 for unseen queries",
        ["Set", "Untrained", "From the table", "From clicks"],
        rows,
    )
