"""The commands that search whole tables."""

import json
from dataclasses import fields
from typing import Any

import click

from .._records.options import Reading
from . import options as shared
from .options import FOLDER, take

_OF_A_TABLE = ("id", "features", "ignore", "text", "max_record_bytes")

table_options = shared.together(
    click.option("--state", type=FOLDER, metavar="DIR", help="What was learned. Default: nothing."),
    click.option("-o", "--output", type=FOLDER, help="A .csv or .jsonl. Default: standard output."),
    shared.config_option,
    shared.json_option,
    shared.options_for(
        f for f in fields(Reading) if f.name in _OF_A_TABLE or f.metadata["of_file"]
    ),
)


def _show(counts: dict[str, int], as_json: bool, options: dict[str, Any]) -> None:
    words = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    click.echo(json.dumps(counts) if as_json else words, err=not options["output"])


@click.command()
@click.argument("table")
@shared.threshold_option
@table_options
def dedupe(as_json: bool, **options: Any) -> None:
    """Give each record of a table an entity, which its duplicates share."""
    from .._commands.finding import dedupe

    _show(dedupe(reading=take(options, fields(Reading)), **options), as_json, options)


@click.command()
@click.argument("files", nargs=2, metavar="LEFT RIGHT")
@shared.threshold_option
@click.option("--top", type=click.IntRange(1, 1000), help="List the best few for each left record.")
@click.option("--one-to-one", is_flag=True, help="Give each record at most one partner.")
@table_options
def link(as_json: bool, **options: Any) -> None:
    """Find the records of two tables that match."""
    from .._commands.finding import link

    _show(link(reading=take(options, fields(Reading)), **options), as_json, options)


@click.command()
@click.argument("table")
@click.argument("right", required=False)
@click.option("-n", "count", type=click.IntRange(1), default=100, help="Pairs.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives other pairs.")
@table_options
def suggest(table: str, right: str | None, as_json: bool, **options: Any) -> None:
    """List the pairs most worth labelling, in a file that replay reads."""
    from .._commands.finding import suggest

    files = [table, right] if right else [table]
    _show(suggest(files, reading=take(options, fields(Reading)), **options), as_json, options)
