"""Avro container files. Each record becomes a line of JSON."""

from typing import IO

from ..._base.errors import InputError
from ..._base.extras import require
from ..._schemas.as_json import as_json
from ..byte_stream import Chunks

MAGIC = b"Obj\x01"
_AT_ONCE = 500  # Records.


def json_lines(file: IO[bytes], origin: str) -> Chunks:
    require("fastavro", "avro", f"{origin}, an Avro file,")
    from ..._schemas.avro import values_in

    lines: list[bytes] = []
    try:
        for value in values_in(file):
            lines.append(as_json(value) + b"\n")
            if len(lines) == _AT_ONCE:
                yield b"".join(lines)
                lines = []
    except Exception as error:  # Decoders raise all kinds on bad bytes.
        yield b"".join(lines)
        cause = str(error) or "it ends too soon"
        raise InputError(f"{origin} cannot be read as Avro to its end: {cause[:200]}") from None
    yield b"".join(lines)
