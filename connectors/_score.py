"""`streamsim score`."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._files.paths import expand
from ._files.source import FileSource
from ._folder import read_session
from ._scores import scores
from ._session import Session


def score(files: Sequence[str], state: Path, reading: Mapping[str, Any], threshold: float) -> None:
    """Print one line for each record, in order. One that can't be scored gets the reason."""
    session = Session.start(read_session(state), {}, reading)
    session.engine.threshold = threshold
    decoder = session.decoder("ignored")
    known = set(map(str, session.engine.learner.features))
    scored, reasons = 0, list[str]()
    for batch in FileSource(expand(files), lambda path: decoder, {}).batches():
        _, outcome = session.apply(batch, learn=False)
        lines = dict(
            zip((index for index, _ in outcome.scored), scores(batch, outcome), strict=True)
        )
        for index, reason in outcome.rejected:
            nothing = dict.fromkeys(("similarity", "probability", "prediction"))
            lines[index] = nothing | {"rejected": reason} | batch.position(batch.raws[index])
            reasons.append(reasons[0] if reasons else reason)
        if outcome.scored and not scored and not session.reading.categorical:
            _check_features(getattr(batch.records[outcome.scored[0][0]], "items", ()), known, state)
        scored += len(outcome.scored)
        sys.stdout.writelines(json.dumps(lines[index]) + "\n" for index in sorted(lines))
        sys.stdout.flush()
    if len(reasons) > scored:
        raise InputError(f"most records could not be scored. The first reason: {reasons[0]}")


def _check_features(items: Sequence[Any], known: set[Any], state: Path) -> None:
    names = {name for item in items if isinstance(item, dict) for name in item}
    if names and known and not names & known:
        raise InputError(
            f"none of the features here ({', '.join(sorted(names)[:5])}) was learned by {state}, "
            f"which has {', '.join(sorted(map(str, known))[:5])}"
        )
