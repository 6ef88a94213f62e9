"""Reads text files as editors and shells save them."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kubesynth.core.reading import limits

_MIB = 2**20
# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"byte 0x{data[error.start]:02x} is not {error.encoding}; save the file as UTF-8"
        raise limits.refusal(name, message, line) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes | bytearray) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero half of its first, ASCII, character.
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"
