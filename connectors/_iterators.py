"""Files and topics as the plain (x, y) streams that River takes."""

import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from streamsim._inputs.records import Kind, Record, singly

from ._base.batch import Source
from ._files.paths import expand
from ._files.source import FileSource
from ._records.decoder import Decoder
from ._records.deserializers import deserializer_for
from ._records.options import Reading
from ._records.text_use import TextUse
from ._running.loop import apply_batches
from ._running.reports import complaint
from ._running.runs import Run
from ._running.screening import Screen
from ._running.session import decoder_for

log = logging.getLogger("streamsim")


def iter_file(
    *paths: str | os.PathLike[str],
    strict: bool = False,
    follow: bool = False,
    text: bool | str | Sequence[str] | None = None,
    **reading: Any,
) -> Iterator[tuple[Any, Any]]:
    """Yield `(pair, y)` from anything that `streamsim replay` reads.

    A pair is `{"left": item, "right": item}`, with `left_id`, `right_id` and `time` if the record
    has them. `y` is a bool, or None without a label. A file of single items yields `(item, class)`.

    Parameters
    ----------
    paths
        Files, folders or globs.
    strict
        Raise `ValueError` at a record that can't be used. By default it is logged and passed over.
    follow
        Keep reading the last file as it grows.
    text
        The names of fields that are text whatever they look like. True keeps text that the first
        records do not show. False leaves all text out, for a learner that takes only numbers.
    reading
        The command line's reading flags, such as `label="verdict"` or `items="items.parquet"`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamsim.connectors import iter_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pairs.csv")
    ...     _ = path.write_text("left_a,right_a,label\\n1,2,yes")
    ...     list(iter_file(path))
    [({'left': {'a': 1.0}, 'right': {'a': 2.0}}, True)]

    """
    decoder = _decoder(reading, text, "needed")
    source = FileSource(expand(paths), decoder, follow=follow)
    return _examples(source, strict)


def iter_kafka(
    bootstrap: str,
    topic: str | Sequence[str],
    *,
    partitions: Sequence[int] = (),
    stop_at_end: bool = False,
    strict: bool = False,
    kafka: Mapping[str, Any] | None = None,
    schema_registry: str | None = None,
    text: bool | str | Sequence[str] | None = None,
    **reading: Any,
) -> Iterator[tuple[Any, Any]]:
    """Yield `(pair, y)` from the start of one or more topics, as `iter_file` does from files.

    Partitions are merged in the order of their records' times. It waits out broker restarts, but
    keeps no position: `streamsim consume` is the one that resumes.

    Parameters
    ----------
    bootstrap
        The brokers, as `"host:port"`, separated by commas.
    topic, partitions
        What to read. By default, every partition.
    stop_at_end
        Stop at the records that were there at the start.
    kafka
        kafka-python's settings, such as `{"security_protocol": "SSL"}`.
    schema_registry
        The URL of a registry, for messages in Avro, Protobuf or JSON Schema.
    strict, text, reading
        As for `iter_file`.

    Examples
    --------
    With the broker that `make broker` starts:

    >>> from streamsim import Matcher
    >>> from streamsim.connectors import iter_kafka
    >>> model = Matcher()
    >>> for pair, y in iter_kafka("127.0.0.1:9092", "pairs", stop_at_end=True):
    ...     if y is not None:
    ...         model.learn_one(pair, y)

    """
    from ._kafka.clients import Clients
    from ._kafka.registry import Registry
    from ._kafka.source import TopicSource

    topics = [topic] if isinstance(topic, str) else list(topic)
    decoder = _decoder(reading, text, "optional")
    source = TopicSource(
        Clients(bootstrap, kafka or {}), topics, decoder, {}, partitions, stop_at_end
    )
    registry = schema_registry and Registry(schema_registry, source.health, threading.Event())
    decoder.deserializer = deserializer_for(decoder.reading, registry.to_json if registry else None)
    with closing(source):
        source.connect()
        yield from _examples(source, strict)


def _decoder(reading: dict[str, Any], text: Any, labels: str) -> Decoder:
    is_choice = isinstance(text, bool)
    options = Reading(**reading, text=() if is_choice else text or ())
    return decoder_for(options, labels=labels, text=TextUse(text) if is_choice else None)


def as_object(record: Record) -> dict[str, Any]:
    """A pair, a ranking or a late label, as JSON has it but for the label."""
    names = ("query", "clicked") if record.kind is Kind.RANKING else ("left", "right")
    found = dict(zip(names, record.items, strict=False))
    if record.skipped:
        found["skipped"] = list(record.items[2 : 2 + record.skipped])
    extras: dict[str, Any] = {
        f"{name}_id": own for name, own in zip(names, record.ids or (), strict=False)
    }
    extras |= {"time": record.time} | (record.kept or {})
    return found | {name: value for name, value in extras.items() if value is not None}


def _examples(source: Source, strict: bool) -> Iterator[tuple[Any, Any]]:
    for batch, outcome in apply_batches(source, {None: Run(Screen(), most_rejected=1)}):
        rejected = dict(outcome.rejected)
        for index, record in enumerate(singly(batch.parts)):
            if index in rejected or isinstance(record, str):
                if strict:
                    raise ValueError(complaint(batch, index, rejected[index]))
                log.warning("rejected %s", complaint(batch, index, rejected[index]))
            else:
                yield record.items[0] if record.sides == 1 else as_object(record), record.label
