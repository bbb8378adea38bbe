"""Messages whose schemas are in a registry."""

import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from .._base.errors import InputError
from .._base.extras import require
from .._records.json_message import header_length
from .._schemas.as_json import Reader, as_json
from .faults import explain
from .health import Health
from .settings import from_environment

T = TypeVar("T")
_Asked = tuple[bytes, str | None]  # A message's header, and its subject.

_PREFIX = "STREAMSIM_SCHEMA_REGISTRY_"
_NOT_FOUND = 40401, 40402, 40403  # A subject, a version or a schema.
_REFUSED = re.compile("invalid_(client|grant|scope|request)|unauthorized|access_denied").search
_ASK_AGAIN_SECONDS, _MOST_SCHEMAS = 10.0, 1000


class Registry:
    """Rewrites messages as JSON. It waits out a registry that is down, and never guesses."""

    def __init__(
        self, url: str, health: Health, stop: threading.Event, has_dates: bool = False
    ) -> None:
        for module in "confluent_kafka", "authlib", "cachetools":
            require(module, "avro", "--schema-registry, with [protobuf] for that format,")
        from confluent_kafka.schema_registry import SchemaRegistryClient

        self._health, self._stop, self._has_dates = health, stop, has_dates
        self._readers: dict[_Asked, Reader | None] = {}  # JSON needs none.
        self._refusals: dict[_Asked, tuple[float, str]] = {}
        given = {name.replace("_", "."): own for name, own in from_environment(_PREFIX).items()}
        try:
            self._client = SchemaRegistryClient(
                given | {"url": url, "max.retries": 0, "timeout": 5}
            )
        except (ValueError, TypeError, OSError) as error:
            cause = "it is no http(s) URL" if "Invalid url" in str(error) else error
            raise InputError(f"cannot use the schema registry's settings: {cause}") from None
        try:
            self._client.get_schema(1)
        except Exception as error:  # Now is the time to hear of a wrong password.
            if _status(error) in (200, 401):
                raise _lasting(error) from None

    def to_json(self, data: bytes, subject: str | None = None) -> bytes:
        """One with no header is left as it is. A `ValueError` is the reason to reject it."""
        if not (header := data[: header_length(data)]):
            return data
        if (header, subject) not in self._readers:
            self._look_up((header, subject))
        if not (read := self._readers[header, subject]):
            return data[len(header) :]
        try:
            return as_json(read(data[len(header) :]))
        except Exception as error:  # Decoders raise all kinds on bad bytes.
            cause = explain(error)[:200]
            raise ValueError(f"the message does not fit schema {_name(header)}: {cause}") from None

    def _look_up(self, asked: _Asked) -> None:
        header, subject = asked
        until, reason = self._refusals.get(asked, (0.0, ""))
        if time.monotonic() < until:
            raise ValueError(reason)
        if len(self._readers) + len(self._refusals) >= _MOST_SCHEMAS:
            self._readers, self._refusals = {}, {}
        try:
            self._readers[asked] = self._reader(_name(header), subject)
        except (InputError, InterruptedError):
            raise
        except Exception as error:
            reason = f"schema {_name(header)} cannot be used: {str(error)[:200]}"
            self._refusals[asked] = time.monotonic() + _ASK_AGAIN_SECONDS, reason
            raise ValueError(reason) from None

    def _reader(self, name: int | str, subject: str | None) -> Reader | None:
        def fetch(form: str | None) -> Any:
            self._client.clear_caches()  # It would give the same form as before.
            if isinstance(name, int):
                with suppress(LookupError):  # The subject may follow another rule than the topic.
                    return self._patiently(lambda: self._client.get_schema(name, subject, form))
                return self._patiently(lambda: self._client.get_schema(name, fmt=form))
            return self._patiently(lambda: self._client.get_schema_by_guid(name, form))

        if (schema := fetch(None)).schema_type == "JSON":
            return None
        if schema.schema_type == "PROTOBUF":
            require("google.type", "protobuf", "a topic of Protobuf")
            from .._schemas import protobuf

            files = self._with_references("value.proto", fetch("serialized"), "serialized", set())
            return protobuf.reader_for(list(files))
        require("fastavro", "avro", "a topic of Avro")
        from .._schemas import avro

        texts = [text for _, text in self._with_references("", schema, None, set())]
        return avro.reader_for(texts, self._has_dates)

    def _with_references(
        self, name: str, schema: Any, form: str | None, seen: set[str]
    ) -> Iterator[tuple[str, str]]:
        """Each schema's name and text, after those that it refers to."""
        for own in schema.references or ():
            if own.name not in seen and not own.name.startswith(("google/", "confluent/")):
                seen.add(own.name)
                ask = partial(self._client.get_version, own.subject, own.version, True, form)
                yield from self._with_references(own.name, self._patiently(ask).schema, form, seen)
        yield name, schema.schema_str

    def _patiently(self, ask: Callable[[], T]) -> T:
        while True:
            try:
                return ask()
            except Exception as error:
                status = _status(error)
                if getattr(error, "error_code", None) in _NOT_FOUND:
                    raise LookupError("the schema registry does not have it") from None
                if (status < 500 and status not in (408, 429)) or "CERTIFICATE" in str(error):
                    raise _lasting(error) from None
                self._health.failing(error, "the schema registry")
            if self._stop.wait(0.5):
                raise InterruptedError


def _name(header: bytes) -> int | str:
    if header[0]:
        return str(uuid.UUID(bytes=header[1:]))
    return int.from_bytes(header[1:], signed=True)


def _status(error: Exception) -> int:
    """The HTTP status that an error stands for."""
    if type(error).__name__ in ("OAuthError", "OAuthTokenError") and _REFUSED(str(error)):
        return 401
    is_no_schema = isinstance(error, ValueError | TypeError | AttributeError)  # Such as a web page.
    return int(getattr(error, "http_status_code", None) or (200 if is_no_schema else 503))


def _lasting(error: Exception) -> InputError:
    if _status(error) in (401, 403):
        return InputError(
            f"the schema registry refuses this user; see {_PREFIX}BASIC_AUTH_USER_INFO, "
            "or its OAuth settings"
        )
    return InputError(f"--schema-registry does not answer as one should: {explain(error)[:200]}")
