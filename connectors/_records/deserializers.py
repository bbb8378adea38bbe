"""From a message's bytes to a value."""

import base64
from typing import Any, NamedTuple, Protocol

from .._base.encoding import checked_encoding
from . import json_message
from .options import Reading


class Deserializer(Protocol):
    """One format of messages."""

    def value(self, data: bytes | None) -> Any:
        """What JSON would give for the same record. A `ValueError` rejects the message."""

    def journalled(self, data: bytes) -> dict[str, Any]:
        """The fields from which a journal's reader gets that value again, with no other help."""


class Json(NamedTuple):
    most_bytes: int
    encoding: str | None = None  # By default, UTF-8.

    def value(self, data: bytes | None) -> Any:
        return json_message.parse(data, self.most_bytes, self.encoding)

    def journalled(self, data: bytes) -> dict[str, Any]:
        if self.encoding:
            return {"encoding": self.encoding, "payload_base64": base64.b64encode(data).decode()}
        return json_message.shown("payload", data)


def deserializer_for(reading: Reading) -> Deserializer:
    """That of a topic's messages."""
    return Json(reading.max_record_bytes, reading.encoding and checked_encoding(reading.encoding))
