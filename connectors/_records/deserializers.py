"""From a message's bytes to a value."""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple

from .._base.encoding import checked_encoding
from . import json_message
from .options import Reading

Rewrite = Callable[[bytes, str], bytes]  # It takes a message, and its subject in a registry.


class Json(NamedTuple):
    """Messages of JSON. A `ValueError` rejects one."""

    most_bytes: int
    encoding: str | None = None  # By default, UTF-8.
    to_json: Rewrite | None = None  # It rewrites Avro or Protobuf first.

    def value(self, data: bytes | None) -> Any:
        return json_message.parse(data, self.most_bytes, self.encoding)

    def journalled(self, data: bytes) -> dict[str, Any]:
        """The fields from which a journal's reader gets a value again, with no other help."""
        if self.encoding:
            return {"encoding": self.encoding, "payload_base64": base64.b64encode(data).decode()}
        return json_message.shown("payload", data)


def deserializer_for(reading: Reading, to_json: Rewrite | None = None) -> Json:
    """That of a topic's messages."""
    encoding = reading.encoding and checked_encoding(reading.encoding)
    return Json(reading.max_record_bytes, encoding, to_json)
