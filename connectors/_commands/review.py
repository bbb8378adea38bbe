"""`streamsim review`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from streamsim._tables.entities.rules import Rules
from streamsim._tables.scoring.labels import Labels

from .._base.errors import InputError
from .._base.signals import stop_signals
from .._matching.matching import Matching
from .._web.pages import page_routes
from .._web.review import Review
from .._web.server import listening, serving
from .._web.table_subject import TableSubject
from .finding import TableCommand


def review_of(
    command: TableCommand,
    rules: Rules,
    audit: Path | None = None,
    threshold: float = 0.5,
    one_to_one: bool = False,
    seed: int = 0,
) -> Review:
    """Its answers go to the last file of labels."""
    *earlier, last = command.labels
    audit = audit or Path(last).with_stem(f"{Path(last).stem}-audit")
    is_linked = len(command.files) == 2 and not rules
    if one_to_one and not is_linked:
        raise InputError("--one-to-one is for two tables, with no rules")
    if audit.resolve() in (Path(file).resolve() for file in command.labels):
        raise InputError(f"{audit} can't hold both the labels and the audit")
    inputs, session = command.read(command.state, (), len(command.files) > 1 and not is_linked)
    labels = replace(command, labels=earlier).with_files(inputs, Labels())
    matching, how = Matching(inputs, session, labels), (threshold, rules, one_to_one)
    return Review(TableSubject(matching, Path(last), how, seed), audit)


def review(command: TableCommand, http: tuple[str, int], **options: Any) -> dict[str, int]:
    """Serve the page until a stop is requested, and return the summary."""
    with listening(*http) as listener:
        found = (own := review_of(command, **options)).learn().result()
        with stop_signals() as stop, serving(listener, page_routes(own)) as url:
            if sys.stderr.isatty():
                click.launch(url)
            stop.wait()
    return {"records": found.table.size, "answers": len(own.subject.answers())}
