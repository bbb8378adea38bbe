"""The command that keeps the entities of a stream."""

import json
from dataclasses import fields
from typing import Any

import click

from .._records.options import Reading
from . import options as shared
from .options import FOLDER, take

_OF_RECORDS = ("id", "ignore", "positive", "negative", "max_record_bytes")


@click.command()
@click.argument("files", nargs=-1)
@click.option("--state", type=FOLDER, metavar="DIR", help="Keep the records here, and resume.")
@click.option(
    "-o", "--output", type=FOLDER, help="Write changes to this .jsonl, or -. --state adds."
)
@click.option("--entities", type=FOLDER, help="At the end, write each record's entity here.")
@click.option("--follow", is_flag=True, help="Keep reading the last file as it grows.")
@click.option("--reread", is_flag=True, help="Read a file that was replaced, keeping the records.")
@click.option("--republish", is_flag=True, help="Send every record's entity to the output again.")
@click.option("--backup", type=FOLDER, help="Copy the store to this .sqlite, even while it runs.")
@click.option(
    "--ids",
    type=click.Choice(["shared", "separate"]),
    help="Whether equal ids in several files or topics mean one record.",
)
@click.option("--threshold", type=click.FloatRange(0, 1), help="For a link. Default: 0.5.")
@shared.http_option("Answer lookups, and serve the review page.")
@shared.audit_option
@shared.labels_option
@shared.missing_option
@shared.kind_option
@shared.rule_options
@shared.kafka_options(required=False)
@shared.subscription_options(required=False)
@click.option("--output-topic", help="Publish each change here, keyed by the record's id.")
@click.option("--group", help="Commit offsets to this group, for dashboards.")
@shared.config_option
@shared.json_option
@shared.options_for(f for f in fields(Reading) if f.name in _OF_RECORDS or f.metadata["of_file"])
def resolve(
    as_json: bool, threshold: float | None, missing: tuple[str, ...], **options: Any
) -> None:
    """Give each record of a stream an entity, under an id that lasts."""

    from .._commands.resolve import ResolveCommand
    from .._views.summary import counts_line

    options["files"] += options.pop("labels")
    bootstrap, topic = options["bootstrap"], options["topic"]
    of_kafka = topic or options["output_topic"] or options["metrics_port"] or options["partition"]
    if (bootstrap or of_kafka) and (options["files"] or not (bootstrap and topic)):
        raise click.UsageError("name files, or else give --bootstrap and --topic")
    kafka, reading = shared.subscription(options), take(options, fields(Reading))
    ignore = list(Reading(**reading).ignore)
    given: dict[str, Any] = {"threshold": threshold, "missing": list(missing), "ignore": ignore}
    given["kinds"] = options.pop("kinds")
    given["rules"] = shared.take_rules(options) or None
    own = {name: value for name, value in given.items() if value not in (None, [], {})}
    summary = ResolveCommand(kafka=kafka, reading=reading, options=own, **options).run()
    click.echo(
        json.dumps(summary) if as_json else counts_line(summary), err=str(options["output"]) == "-"
    )
