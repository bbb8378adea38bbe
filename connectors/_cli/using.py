"""The commands that use what was learned."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from .._reading import Reading
from . import options as shared
from .options import FOLDER, take

state_argument = click.argument("state", type=FOLDER, metavar="DIR")


@click.command()
@shared.files_argument
@click.option("--state", type=FOLDER, metavar="DIR", required=True, help="The state to score with.")
@shared.threshold_option
@shared.config_option
@shared.reading_options
def score(**options: Any) -> None:
    """Print a similarity, probability and prediction for each record."""
    from .._score import score

    score(reading=take(options, fields(Reading)), **options)


@click.command()
@state_argument
@shared.json_option
def inspect(state: Path, as_json: bool) -> None:
    """Show what was learned, how well, and from where."""
    from .._describe import detail_lines, details
    from .._folder import read_session

    found = details(read_session(state), state)
    click.echo(json.dumps(found) if as_json else "\n".join(detail_lines(found)))
