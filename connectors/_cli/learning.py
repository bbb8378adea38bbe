"""The commands that learn. Each imports its work only when run, which keeps `--help` quick."""

import json
import logging
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamsim._base.settings import LEARNERS, SETTINGS

from .._base.errors import InputError
from .._base.policy import Policy
from .._records.options import Reading
from . import options as shared
from .options import FOLDER, take

if TYPE_CHECKING:
    from .._running.session import Session
    from .._state.job import Job

log = logging.getLogger("streamsim")

job_options = shared.together(
    click.option(
        "--state", type=FOLDER, metavar="DIR", help="Keep the model here, and resume from it."
    ),
    shared.config_option,
    shared.json_option,
    shared.skip_option,
    shared.settings_options(SETTINGS),
    shared.policy_options,
    shared.reading_options,
    shared.learning_options,
)
in_order_option = click.option(
    "--in-order", is_flag=True, help="Keep the order of files that are sorted by label."
)


def _job(options: dict[str, Any]) -> "Job":
    from .._state.job import Job

    settings, reading = take(options, SETTINGS), take(options, fields(Reading))
    policy = Policy(**take(options, fields(Policy)))
    return Job(settings, reading, policy, options.pop("state"), options.pop("skip"))


def show(summary: dict[str, Any], as_json: bool) -> None:
    from .._views.summary import summary_lines

    click.echo(json.dumps(summary) if as_json else "\n".join(summary_lines(summary)))


def _conclude(session: "Session", as_json: bool) -> None:
    for warning in session.engine.warnings():
        log.warning("%s", warning)
    show(session.summary(), as_json)


@click.command()
@shared.files_argument
@click.option("--follow", is_flag=True, help="Keep reading the last file as it grows.")
@click.option(
    "--shuffle", type=int, metavar="SEED", help="Read everything, then learn in random order."
)
@click.option("--reread", is_flag=True, help="Learn a file that was replaced, keeping the model.")
@in_order_option
@job_options
def replay(as_json: bool, **options: Any) -> None:
    """Learn from files, folders, globs, a journal, or - for standard input."""
    from .._commands.replay import replay

    _conclude(replay(_job(options), **options), as_json)


@click.command()
@shared.kafka_options()
@shared.subscription_options()
@click.option("--output-topic", help="Publish the score of each unlabelled record here.")
@click.option("--snapshot-topic", help="Announce each snapshot and its model here.")
@shared.threshold_option
@click.option(
    "--journal/--no-journal",
    default=None,
    help="Record what is applied, for replay. It is remembered.",
)
@click.option(
    "--journal-bytes", type=click.IntRange(1), default=1 << 30, help="The journal's bound."
)
@click.option(
    "--items-wait",
    type=click.FloatRange(0),
    default=5.0,
    help="Seconds to wait for an id to appear in --items.",
)
@click.option(
    "--group", help="Commit offsets to this group; with --state-topic, share the work in it."
)
@click.option("--state-topic", help="Keep one model for each partition in this compacted topic.")
@job_options
def consume(
    as_json: bool, journal: bool | None, journal_bytes: int, state_topic: str | None, **options: Any
) -> None:
    """Learn from Kafka topics, each record exactly once."""
    from .._commands.consume import ConsumeOptions, consume, consume_in_group

    kafka = shared.subscription(options)
    assert kafka
    consuming = ConsumeOptions(_job(options), kafka, **options)
    if not state_topic:
        _conclude(consume(consuming, journal, journal_bytes), as_json)
        return
    if not kafka.group or journal or kafka.partitions:
        raise InputError(
            "--state-topic needs --group, and goes with neither --journal nor --partition"
        )
    show(consume_in_group(consuming, state_topic), as_json)


@click.command()
@shared.files_argument
@shared.kafka_options()
@click.option("--topic", required=True, help="A topic that exists.")
@click.option("--partition", type=click.IntRange(0), help="Send everything to this partition.")
@click.option(
    "--learner", type=click.Choice(list(LEARNERS)), help="Send only what this learner would use."
)
@in_order_option
@shared.config_option
@shared.json_option
@shared.reading_options
def produce(as_json: bool, bootstrap: str, kafka: dict[str, str], **options: Any) -> None:
    """Load files into a Kafka topic."""
    from .._commands.produce import produce
    from .._kafka.clients import Clients

    reading = Reading(**take(options, fields(Reading)))
    counts = produce(reading=reading, clients=Clients(bootstrap, kafka), **options)
    click.echo(
        json.dumps(counts) if as_json else "{sent:,} sent, {rejected:,} rejected".format(**counts)
    )


@click.command()
@click.argument("state", type=FOLDER, metavar="DIR")
@click.option(
    "--to",
    metavar="TIME|COUNT",
    help="The last checkpoint at or before this time, or count learned.",
)
@click.option("--undo", is_flag=True, help="Take the last rollback back.")
@shared.skip_option
@shared.json_option
def rollback(state: Path, to: str | None, undo: bool, skip: tuple[str, ...], as_json: bool) -> None:
    """Return a state to an earlier checkpoint."""
    from .._commands.rollback import rollback

    if undo == (to is not None):
        raise click.UsageError("give either --to or --undo")
    show(rollback(state, to, skip).summary(), as_json)


@click.command()
@click.argument("sources", nargs=-1, type=FOLDER, metavar="[SOURCE]...")
@click.option(
    "--state", type=FOLDER, metavar="DIR", required=True, help="The folder for the merged state."
)
@click.option("--state-topic", help="Merge the partitions in this topic.")
@click.option("--group", help="Whose partitions, if several groups share the topic.")
@shared.kafka_options(required=False)
@shared.config_option
@shared.json_option
def merge(
    sources: tuple[Path, ...],
    state: Path,
    state_topic: str | None,
    group: str | None,
    bootstrap: str | None,
    kafka: dict[str, str],
    as_json: bool,
) -> None:
    """Merge state folders, or a group's state topic, into one state."""
    from .._commands.merge import merge_into
    from .._state.folder import read_session

    if bool(state_topic) != bool(bootstrap) or not (sources or state_topic):
        raise click.UsageError("name state folders, or give --bootstrap and --state-topic")
    shards = {
        str(source): read_session(source) for source in {s.resolve(): s for s in sources}.values()
    }
    if bootstrap and state_topic:
        from .._kafka.clients import Clients
        from .._kafka.state_topic import stored_sessions

        shards |= stored_sessions(Clients(bootstrap, kafka), state_topic, group)
    merged = merge_into(state, shards)
    parts = [{"source": name} | shard.summary() for name, shard in shards.items()]
    show(merged.summary() | {"shards": parts}, as_json)


@click.command()
@click.option("--state", type=FOLDER, metavar="DIR", help="Keep what is learned here.")
@click.option(
    "-o", "--output", type=FOLDER, default="streamsim-demo.html", help="The report to write."
)
@click.option(
    "--recording",
    type=FOLDER,
    metavar="FILE",
    help="Keep the pairs here, as JSON Lines to try other commands on.",
)
@shared.json_option
def demo(state: Path | None, output: Path, recording: Path | None, as_json: bool) -> None:
    """Learn from real bundled data, and show what that gained."""
    from .._commands.demo import demo

    log.info("Learning which image segments show the same thing, from pairs labelled yes or no.")
    _conclude(demo(state, output, recording), as_json)
    log.info("Each pair was scored before it was learned. For the full picture, open %s", output)
