"""Reads text files as editors and shells save them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kubesynth.core.reading import limits

_MIB = 2**20


def read_text(path: Path) -> str:
    """Raises InputError if the file can't be read, or is past the limit."""
    with reading(path), path.open("rb") as stream:
        return read_stream(stream, str(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's refusal to open the path, or even to look at it, into an InputError."""
    try:
        yield
    except OSError as error:
        raise limits.refusal(path, f"can't be read ({error.strerror}); check the path") from None


def read_stream(stream: BinaryIO, name: str) -> str:
    """It may be a pipe, which has no size until it is read."""
    data = bytearray()
    while block := stream.read(_MIB):
        data += block
        if len(data) > limits.MOST_MIB * _MIB:
            raise limits.refusal(name, limits.TOO_LARGE)
    return decode(data, name)


def decode(data: bytes | bytearray, name: str) -> str:
    """The text, with no byte order mark and with `\\n` for every kind of line end."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        byte, line = error.object[error.start], error.object.count(b"\n", 0, error.start) + 1
        message = f"byte 0x{byte:02x} is not {error.encoding}; save the file as UTF-8"
        raise limits.refusal(name, message, line) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
