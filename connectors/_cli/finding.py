"""The commands that search whole tables."""

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from .._base.errors import InputError
from .._base.escaping import printable
from .._records.options import Reading
from . import options as shared
from .options import FOLDER, take

_OF_A_TABLE = ("id", "features", "ignore", "text", "max_record_bytes")


table_options = shared.together(
    click.option("--state", type=FOLDER, metavar="DIR", help="What was learned. Default: nothing."),
    click.option(
        "--rename",
        multiple=True,
        metavar="OLD=NEW",
        callback=shared.pairs_of_names,
        help="Rename a column.",
    ),
    shared.labels_option,
    shared.missing_option,
    shared.kind_option,
    click.option("--truth", metavar="COLUMN", help="True entities, to measure or to label by."),
    shared.config_option,
    shared.json_option,
    shared.options_for(
        f for f in fields(Reading) if f.name in _OF_A_TABLE or f.metadata["of_file"]
    ),
)
output_option = click.option(
    "-o", "--output", type=FOLDER, help="A .csv, .jsonl, .xlsx or .parquet to write."
)
own_ids = shared.together(
    click.option("--left-id", help="The left table's id column."),
    click.option("--right-id", help="The right table's id column."),
)
full_option = click.option("--full", is_flag=True, help="Write the records' own columns too.")


def _run(task: str, files: Sequence[str], as_json: bool, **options: Any) -> None:
    from .._commands.finding import TableCommand
    from .._matching.inputs import TableOptions
    from .._views.summary import counts_line

    own = TableOptions(**take(options, fields(TableOptions)))
    reading, output = take(options, fields(Reading)), options.pop("output", None)
    command = TableCommand(files, options.pop("state"), output, reading, own, options.pop("labels"))
    summary = getattr(command, task)(**options)
    if task == "explain":
        evidence = [own._asdict() for own in summary.evidence]
        lines = map(printable, repr(summary).splitlines())
        return click.echo(
            json.dumps(vars(summary) | {"evidence": evidence}) if as_json else "\n".join(lines)
        )
    click.echo(json.dumps(summary) if as_json else counts_line(summary), err=not output)


@click.command()
@click.argument("tables", nargs=-1, required=True)
@shared.threshold_option
@full_option
@click.option("--links", type=FOLDER, help="Write the scored pairs within entities here.")
@click.option("--consolidated", type=FOLDER, help="Write one row for each entity here.")
@click.option(
    "--previous", metavar="FILE", help="An earlier result, whose entities keep their ids."
)
@shared.rule_options
@output_option
@table_options
def dedupe(tables: Sequence[str], **options: Any) -> None:
    """Give each record of one or more tables an entity, which its duplicates share."""
    _run("dedupe", tables, **options)


@click.command()
@click.argument("tables", nargs=-1, required=True)
@click.argument("ids", nargs=2, metavar="ID ID")
@shared.threshold_option
@shared.rule_options
@table_options
def explain(tables: Sequence[str], **options: Any) -> None:
    """Say why dedupe puts two records together, or does not. An id may be SOURCE:ID."""
    _run("explain", tables, **options)


@click.command()
@click.argument("files", nargs=2, metavar="LEFT RIGHT")
@shared.threshold_option
@click.option("--top", type=click.IntRange(1, 1000), help="List the best few for each left record.")
@click.option("--one-to-one", is_flag=True, help="Give each record at most one partner.")
@full_option
@own_ids
@output_option
@table_options
def link(**options: Any) -> None:
    """Find the records of two tables that match."""
    if options["top"] and options["one_to_one"]:
        raise InputError("--top lists several partners, so it cannot go with --one-to-one")
    _run("link", **options)


@click.command()
@click.argument("tables", nargs=-1)
@click.option("-n", "count", type=click.IntRange(1), default=100, help="Pairs.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives other pairs.")
@own_ids
@output_option
@table_options
def suggest(tables: Sequence[str], **options: Any) -> None:
    """List the pairs most worth labelling: in a table, between two, among more, or in a state."""
    if not (tables or options["state"]):
        raise click.UsageError("name a table, or the --state of resolve")
    _run("suggest", tables, **options)
