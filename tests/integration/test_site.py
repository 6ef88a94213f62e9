"""The manual under MkDocs."""

import re

from tests.support import ROOT, run_python
from tests.support.docs import PAGES


def test_the_site_has_no_broken_link_and_loads_nothing_from_another_host(tmp_path):
    build = run_python("-m", "mkdocs", "build", "--site-dir", tmp_path, cwd=ROOT)

    assert build.returncode == 0, build.stderr
    pages = [page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html")]
    assert len(pages) > len(PAGES)
    remote = r"<(?:script|link|img|iframe)[^>]* (?:src|href)=\"(?:https?:)?//[^\"]*"
    assert re.findall(remote, "".join(pages)) == []
