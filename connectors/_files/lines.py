"""Text in any usual encoding, as UTF-8 lines."""

import codecs
import logging
import re
from itertools import chain

from .._base.encoding import checked_encoding, guess_encoding, undecodable
from .._base.errors import InputError
from .blocks import Block, Blocks, Reader
from .byte_stream import Chunks

log = logging.getLogger("streamsim")

# Comments, code fences, and the last words of Kafka's console consumer.
ASIDE = re.compile(rb"\s*(?:$|//|```|# |#$|Processed a total of \d+ messages)")
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_UTF_32_BE = codecs.BOM_UTF32_BE


def as_utf8(chunks: Chunks, head: bytes, reader: Reader, given: str | None) -> Chunks:
    """Without a given encoding, text in which ASCII is itself is left for `lines` to judge."""
    encoding = checked_encoding(given) if given else "utf_8"
    if not given and head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, _UTF_32_BE)):
        encoding = "utf_32" if head.startswith((codecs.BOM_UTF32_LE, _UTF_32_BE)) else "utf_16"
    elif not given and b"\0" in head:
        encoding = guess_encoding(head[: min(len(head), 4096) // 4 * 4], is_wide=True)
    if given or encoding != "utf_8":
        reader.encoding, chunks = "utf_8", _transcoded(chunks, encoding, reader.origin)
    mark = codecs.BOM_UTF8
    for chunk in chunks:
        if not chunk or (chunk := chunk.removeprefix(mark)):
            yield chunk
            mark = b"" if chunk else mark


def _transcoded(chunks: Chunks, encoding: str, origin: str) -> Chunks:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in chain(chunks, [None]):
            if (text := decoder.decode(chunk or b"", final=chunk is None)) or chunk == b"":
                yield text.encode("utf-8", "replace")
    except UnicodeDecodeError as error:
        raise InputError(f"{origin}: {undecodable(error)}") from None


def lines(chunks: Chunks, reader: Reader, limit: int) -> Blocks:
    """Numbered lines. Of one that is over the limit, only enough is kept to show that it is."""
    number, parts, size, after_return = 1, list[bytes](), 0, False
    for chunk in chunks:
        if not chunk:
            yield Block(reader)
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
            yield in_utf8(Block(reader, range(number, number + len(found)), found))
            number += len(found)
    if size:
        reader.unfinished = number
        yield in_utf8(Block(reader, [number], [b"".join(parts)[: limit + 1]]))


def in_utf8(block: Block) -> Block:
    """The first line of text that isn't ASCII settles the encoding, however late it comes."""
    reader = block.reader
    if reader.encoding == "utf_8" or all(map(bytes.isascii, block.raws)):
        return block
    for number, line in block.entries() if reader.encoding is None else ():
        if not line.isascii() and not CONTROL.search(line):
            reader.encoding = guess_encoding(line)
            if reader.encoding != "utf_8":
                log.info(
                    "%s: reading as Windows-1252, since line %d is not UTF-8", reader.origin, number
                )
            break
    if reader.encoding not in (None, "utf_8"):
        block.raws = list(_transcoded(iter(block.raws), str(reader.encoding), reader.origin))
    return block
