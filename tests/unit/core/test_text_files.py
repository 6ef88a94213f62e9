import codecs

import pytest

from kubesynth.core.text_files import decode
from kubesynth.errors import InputError


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_files_are_read_as_editors_save_them(encoding):
    assert decode("a: é\r\nb: 1\r".encode(encoding), "f") == "a: é\nb: 1\n"


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_a_legacy_encoding_is_refused_with_its_line(mark):
    with pytest.raises(InputError, match="f:2: byte 0xe9 is not utf-8; save the file as UTF-8"):
        decode(mark + "a: 1\nb: é\n".encode("cp1252"), "f")
