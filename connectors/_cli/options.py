"""Flags, made from the declarations of settings, reading options and policy."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from streamsim._base.settings import Setting, flag

from .._base.extras import require
from .._base.policy import Policy
from .._records.options import TABLES, Reading

if TYPE_CHECKING:
    from .._kafka.subscription import Subscription

Decorator: TypeAlias = Callable[[Any], Any]

FOLDER = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def settings_options(settings: Iterable[Setting]) -> Decorator:
    return together(
        *(
            click.option(
                flag(s.name),
                type=s.kind if callable(s.kind) else click.Choice(list(s.kind)),
                help=s.help,
            )
            for s in settings
        )
    )


def _once(context: click.Context, _: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter(
            "give one table, or one for each side with --left-items and --right-items"
        )
    return values[0] if values else None


def options_for(declared: Iterable[Field[Any]]) -> Decorator:
    return together(
        *(
            click.option(
                flag(f.name) + f"/--no-{flag(f.name)[2:]}" * (f.type is bool),
                **({"default": None} if f.type is bool else {}),
                type=f.metadata.get("type", str),
                multiple=f.default == () or f.name in TABLES,
                callback=_once if f.name in TABLES else None,
                help=f.metadata["help"],
            )
            for f in declared
        )
    )


reading_options = options_for(f for f in fields(Reading) if "of_learning" not in f.metadata)
learning_options = options_for(f for f in fields(Reading) if "of_learning" in f.metadata)

policy_options = together(
    *(
        click.option(
            flag(f.name),
            type=(click.IntRange if f.type is int else click.FloatRange)(f.metadata["least"]),
            default=f.default,
            help=f.metadata["help"],
        )
        for f in fields(Policy)
    )
)


def take(options: dict[str, Any], declared: Iterable[Any]) -> dict[str, Any]:
    """Remove a group of options, and return those that were given."""
    values = {entry.name: options.pop(entry.name, None) for entry in declared}
    return {name: value for name, value in values.items() if value is not None and value != ()}


def take_rules(options: dict[str, Any]) -> Any:
    """Remove the `rule_options`, and return them as `Rules`."""
    from streamsim._tables.entities.rules import Rules

    return Rules.of(*(options.pop(own.name) for own in fields(Rules)))


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"{path}: {error}") from None
    root = context.find_root().command
    everywhere = {
        o for c in getattr(root, "commands", {}).values() for p in c.params for o in p.opts
    }
    own = {option: parameter for parameter in context.command.params for option in parameter.opts}
    context.default_map = {}
    for key, value in config.items():
        if flag(key) not in everywhere:
            raise click.BadParameter(f"{path}: there is no option called {key}")
        if parameter := own.get(flag(key)):
            if isinstance(value, dict):
                value = [f"{name}={setting}" for name, setting in value.items()]
            values = [str(part) for part in (value if isinstance(value, list) else [value])]
            context.default_map[str(parameter.name)] = (
                values if parameter.multiple else ",".join(values)
            )
    context.meta["kafka"] = context.default_map.pop("kafka", [])


def _kafka_settings(
    context: click.Context, _: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs = [value.partition("=") for value in (*context.meta.get("kafka", ()), *values)]
    if not all(equals for _, equals, _ in pairs):
        raise click.BadParameter("write it as NAME=VALUE")
    return {name.strip(): value for name, _, value in pairs}


config_option = click.option(
    "--config",
    type=FOLDER,
    is_eager=True,
    expose_value=False,
    callback=_read_config,
    help="A TOML file of options, named as the flags are. Flags win.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
files_argument = click.argument("files", nargs=-1, required=True)
skip_option = click.option(
    "--skip",
    multiple=True,
    metavar="RANGE",
    help="Leave out [[TOPIC:]PARTITION:]FIRST..LAST, or TIME..TIME. It is remembered.",
)


def pairs_of_names(_: click.Context, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [[name.strip() for name in text.partition("=")[::2]] for text in given]
    if not all(map(all, pairs)):
        raise click.BadParameter(f"write it as {option.metavar}")
    return dict(pairs)


def _kinds(context: click.Context, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    from streamsim._tables.columns.kinds import checked_kinds

    try:
        return checked_kinds(pairs_of_names(context, option, given))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


kind_option = click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="COLUMN=KIND",
    callback=_kinds,
    help="Say what a column holds.",
)
rule_options = together(
    click.option("--unique", multiple=True, metavar="SOURCE", help="It has no duplicates."),
    click.option(
        "--match-on",
        multiple=True,
        metavar="COLUMN[,COLUMN]",
        callback=lambda _, __, given: [[name.strip() for name in own.split(",")] for own in given],
        help="Records that are equal in these always match.",
    ),
    click.option(
        "--must-agree", multiple=True, metavar="COLUMN", help="Records that differ in it never do."
    ),
)
labels_option = click.option(
    "--labels", multiple=True, metavar="FILE", help="A table of left_id, right_id and label."
)
audit_option = click.option(
    "--audit", metavar="FILE", help="Measure the result by this sample from suggest --random."
)
missing_option = click.option(
    "--missing", multiple=True, help="A further value that means not known."
)
threshold_option = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=0.5,
    help="Call a pair similar above this probability.",
)


def _address(_: click.Context, option: Any, given: str | None) -> tuple[str, int] | None:
    if given is None:
        return None
    host, _colon, port = given.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise click.BadParameter(f"write it as {option.metavar}")
    for module in "fastapi", "jinja2", "uvicorn":
        require(module, "web", "the page")
    return host or "127.0.0.1", int(port)


def http_option(help: str, default: str | None = None) -> Decorator:
    return click.option(
        "--http", metavar="[HOST:]PORT", default=default, callback=_address, help=help
    )


def kafka_options(required: bool = True) -> Decorator:
    return together(
        click.option(
            "--bootstrap",
            required=required,
            metavar="HOST:PORT",
            help="Brokers, separated by commas.",
        ),
        click.option(
            "--kafka",
            multiple=True,
            metavar="NAME=VALUE",
            callback=_kafka_settings,
            help="A kafka-python setting. Give secrets in the environment, as "
            "STREAMSIM_KAFKA_NAME or STREAMSIM_KAFKA_NAME_FILE.",
        ),
    )


def subscription_options(required: bool = True) -> Decorator:
    """What a daemon reads, and how it is watched."""
    return together(
        click.option(
            "--topic", multiple=True, required=required, help="A topic to read. Repeat it for more."
        ),
        click.option(
            "--partition",
            multiple=True,
            type=click.IntRange(0),
            help="Read only this partition. Repeat it for more.",
        ),
        click.option(
            "--stop-at-end", is_flag=True, help="Stop after the records that are there now."
        ),
        click.option(
            "--accept-gaps",
            is_flag=True,
            help="Go on when records were deleted before they were read.",
        ),
        click.option(
            "--schema-registry", metavar="URL", help="Read Avro, Protobuf and JSON Schema by it."
        ),
        click.option("--rejected-topic", help="Publish rejected records here too."),
        click.option(
            "--metrics-port",
            type=click.IntRange(1, 65535),
            help="Serve /metrics and /health on this port.",
        ),
        click.option(
            "--metrics-host", default="127.0.0.1", help="The address that they are served on."
        ),
    )


def subscription(options: dict[str, Any]) -> "Subscription | None":
    """Remove a daemon's options for Kafka, and return them if they name a broker."""
    from .._kafka.clients import Clients
    from .._kafka.sinks import Topics
    from .._kafka.subscription import Subscription

    bootstrap, settings = options.pop("bootstrap"), options.pop("kafka")
    topics = list(dict.fromkeys(name for own in options.pop("topic") for name in own.split(",")))
    outputs = Topics(*(options.pop(f"{kind}_topic", None) for kind in Topics._fields))
    names = "partition", "group", "stop_at_end", "accept_gaps", "metrics_host", "metrics_port"
    rest = [options.pop(name) for name in (*names, "schema_registry")]
    return Subscription(Clients(bootstrap, settings), topics, outputs, *rest) if bootstrap else None
