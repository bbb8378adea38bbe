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
one_to_one_option = click.option(
    "--one-to-one", is_flag=True, help="Give each record at most one partner."
)
previous_option = click.option(
    "--previous", metavar="FILE", help="An earlier result, whose entities keep their ids."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, help="Another seed gives other pairs."
)


def _run(task: str, files: Sequence[str], as_json: bool, **options: Any) -> None:
    from .._commands.finding import TableCommand
    from .._matching.inputs import TableOptions
    from .._views.summary import counts_line

    own = TableOptions(**take(options, fields(TableOptions)))
    reading, output = take(options, fields(Reading)), options.pop("output", None)
    command = TableCommand(files, options.pop("state"), output, reading, own, options.pop("labels"))
    if "unique" in options:
        options["rules"] = shared.take_rules(options)
    if task == "review":
        from .._commands.review import review

        summary: Any = review(command, **options)
    else:
        summary = getattr(command, task)(**options)
    if task == "explain":
        lines = map(printable, repr(summary).splitlines())
        return click.echo(json.dumps(summary.as_dict()) if as_json else "\n".join(lines))
    has_printed_a_table = not output and task != "review"
    click.echo(json.dumps(summary) if as_json else counts_line(summary), err=has_printed_a_table)


@click.command()
@click.argument("tables", nargs=-1, required=True)
@shared.threshold_option
@full_option
@click.option("--links", type=FOLDER, help="Write the scored pairs within entities here.")
@click.option("--consolidated", type=FOLDER, help="Write one row for each entity here.")
@previous_option
@shared.rule_options
@shared.audit_option
@output_option
@table_options
def dedupe(tables: Sequence[str], **options: Any) -> None:
    """Give each record of one or more tables an entity, which its duplicates share."""
    _run("dedupe", tables, **options)


@click.command()
@click.argument("tables", nargs=-1, required=True)
@click.argument("ids", nargs=2, metavar="ID ID")
@shared.threshold_option
@previous_option
@shared.rule_options
@table_options
def explain(tables: Sequence[str], **options: Any) -> None:
    """Say why dedupe puts two records together, or does not. An id may be SOURCE:ID."""
    _run("explain", tables, **options)


@click.command()
@click.argument("files", nargs=2, metavar="LEFT RIGHT")
@shared.threshold_option
@click.option("--top", type=click.IntRange(1, 1000), help="List the best few for each left record.")
@one_to_one_option
@shared.audit_option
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
@click.option("--random", is_flag=True, help="List a random sample, to be given as --audit.")
@seed_option
@own_ids
@output_option
@table_options
def suggest(tables: Sequence[str], **options: Any) -> None:
    """List the pairs most worth labelling: in a table, between two, among more, or in a state."""
    if not (tables or options["state"]):
        raise click.UsageError("name a table, or the --state of resolve")
    _run("suggest", tables, **options)


@click.command()
@click.argument("tables", nargs=-1, required=True)
@shared.http_option("Where to serve the page.", default="8765")
@click.option("--audit", type=FOLDER, help="Keep the audit here. Default: beside the labels.")
@shared.threshold_option
@one_to_one_option
@shared.rule_options
@seed_option
@own_ids
@table_options
def review(tables: Sequence[str], **options: Any) -> None:
    """Open a page to label pairs, look through the entities, and measure the result."""
    if not options["labels"]:
        raise click.UsageError("name the file that is to hold the answers: --labels labels.csv")
    _run("review", tables, **options)
