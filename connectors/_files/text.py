"""Text in any usual encoding, as UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator

from .._errors import InputError
from .chunks import Chunks
from .entries import Entries, Reader

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Comments, code fences, and the last words of Kafka's console consumer.
ASIDE = re.compile(rb"\s*(?:$|//|```|# |#$|Processed a total of \d+ messages)")


def encoding_of(head: bytes) -> str | None:
    """The encoding, unless it is one in which ASCII is itself."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    for name, pattern in ("utf-16-le", rb"(?:[^\0]\0){4}"), ("utf-16-be", rb"(?:\0[^\0]){4}"):
        if re.match(pattern, head):
            return name
    return None


def as_utf8(chunks: Chunks, encoding: str | None) -> Chunks:
    try:
        if encoding and not codecs.lookup(encoding)._is_text_encoding:
            raise LookupError
        decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known encoding") from None
    mark = codecs.BOM_UTF8
    for chunk in chunks:
        if not chunk:
            yield chunk
        elif data := (
            decoder.decode(chunk).encode("utf-8", "replace") if decoder else chunk
        ).removeprefix(mark):
            mark = b""
            yield data


def lines(chunks: Chunks, reader: Reader, limit: int) -> Entries:
    """Numbered lines. Of one that is over the limit, only enough is kept to show that it is."""
    number, parts, size, after_return = 0, list[bytes](), 0, False
    for chunk in chunks:
        if not chunk:
            yield chunk
            continue
        data = chunk[1:] if after_return and chunk.startswith(b"\n") else chunk
        after_return = chunk.endswith(b"\r")
        found = data.splitlines() if b"\r" in data else data.split(b"\n")
        if b"\r" in data and data.endswith((b"\r", b"\n")):
            found.append(b"")
        if size <= limit:
            parts.append(found[0])
            size += len(found[0])
        if len(found) > 1:
            found[0] = b"".join(parts)[: limit + 1]
            parts = [found.pop()]
            size = len(parts[0])
            yield from _numbered(found, number, reader)
            number += len(found)
    if size:
        reader.unfinished = number + 1
        yield number + 1, b"".join(parts)[: limit + 1], reader


def _numbered(
    found: list[bytes], before: int, reader: Reader
) -> Iterator[tuple[int, bytes, Reader]]:
    return zip(
        range(before + 1, before + len(found) + 1), found, [reader] * len(found), strict=True
    )
