"""The result of `streamsim evaluate`, in words."""

from collections.abc import Iterator
from typing import Any

from streamsim._engine.holdout import BASELINES, MEASURES


def lines(result: dict[str, Any]) -> Iterator[str]:
    if "mrr" in result:
        yield f"{result['train_rankings']:,} rankings learned, {result['test_rankings']:,} tested."
        yield f"{'':15}{'recall at 1':14}mean reciprocal rank"
        for name, start in ("untrained", "cosine_"), (result["learner"], ""):
            yield f"{name:15}{result[start + 'recall_at_1']:<14.3f}{result[start + 'mrr']:.3f}"
        return
    yield from _about_the_split(result)
    for rank, entry in enumerate(result["grid"]):
        point = ", ".join(f"{name}={value}" for name, value in entry["settings"].items())
        area = entry["validation_roc_auc"]
        yield f"{'Tried ' if rank else 'Chosen'} {point}: validation AUC {area:.3f}"
    yield ""
    yield f"{'':15}{'ROC AUC (95% interval)':26}{'average precision':26}F1"
    names = [n for n in BASELINES if n in result and (n == "tf_idf" or result["features"])]
    rows = {name.replace("tf_idf", "TF-IDF").replace("_", " "): result[name] for name in names}
    for name, figures in (rows | result["learners"]).items():
        cells = [
            "{:.3f} ({:.3f} to {:.3f})".format(figures[measure], *figures[f"{measure}_interval"])
            for measure in MEASURES
        ]
        yield f"{name:15}" + "    ".join(
            cells + [f"{figures.get('f1', 0):.3f}"] * ("f1" in figures)
        )
    yield ""
    name = result["best"]
    best, rival = result["learners"][name], "untrained similarity"
    if len(result["learners"]) > 1:
        yield f"On validation pairs the best was --learner {name}."
    yield f"For the best F1, score with --threshold {best['threshold']:g}."
    if best["helps"]:
        yield f"Learning helps: {name} is clearly ahead of every {rival}."
    else:
        how = "clearly behind" if best["hurts"] else "not clearly ahead of"
        yield f"Learning does not help here: {name} is {how} the best {rival}."


def _about_the_split(result: dict[str, Any]) -> Iterator[str]:
    drawn = ", drawn from the labelled items" if result["from_items"] else ""
    yield (
        f"{result['train_pairs']:,} training and {result['test_pairs']:,} test pairs{drawn}; "
        f"{result['test_positive_rate']:.0%} of test pairs are similar."
    )
    if result["split_changed_positive_rate"]:
        yield (
            f"The split changed that share, which is {result['positive_rate']:.0%} in the data. "
            "Average precision and F1 move with it; for the true ones, give --test."
        )
    shared, dropped = result["test_pairs_sharing_an_item"], result["dropped_pairs"]
    if shared is None:
        yield "The figures hold only if the state has not learned these pairs."
    elif shared:
        yield f"{shared:,} test pairs share an item with training, so new items may fare worse."
    else:
        cost = f"; {dropped:,} pairs were dropped to keep it so" if dropped else ""
        yield f"No test pair shares an item with training{cost}."
