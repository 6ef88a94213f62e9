"""The words of the project's own files, by which the rig leaves out what no test can ask for."""

import functools
import re

from tests.rig.tools import ROOT


@functools.cache
def words_in_use():
    """A data source's name counts without the `data_` that the bindings give it."""
    folders = (ROOT / name for name in ("constructs", "docs", "tests"))
    suffixes = (".py", ".md", ".tf", ".yaml")
    files = (file for each in folders for file in each.rglob("*") if file.suffix in suffixes)
    words = {word for file in files for word in re.findall(rb"\w+", file.read_bytes())}
    return {word.decode().removeprefix("data_") for word in words}
