"""Lets the site show pages whose links were written for GitHub. mkdocs.yml loads it.

The README becomes the home page, and a file or folder that a page links to gets a page of its own.
"""

import logging
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
_TOP_PAGES = {
    "index.md": ROOT / "README.md",
    "contributing/index.md": ROOT / "CONTRIBUTING.md",
    "changelog.md": ROOT / "CHANGELOG.md",
    "security.md": ROOT / "SECURITY.md",
}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_SHOWN_SUFFIXES = (".py", ".yaml")
_log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for uri, path in _TOP_PAGES.items():
        files.append(File.generated(config, uri, abs_src_path=str(path)))
    linked = {
        _target(page, link)
        for page in files.documentation_pages()
        for link in _LINK.findall(page.content_string)
    }
    for path in sorted(linked):
        if path.exists() and _uri(path) not in files.src_uris:
            hidden = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, _uri(path), content=_shown(path), inclusion=hidden))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def relink(link: re.Match[str]) -> str:
        target = _target(page.file, link[0])
        if not target.exists():
            _log.warning("%s links to %s, which does not exist", page.file.src_uri, link[0])
        return posixpath.relpath(_uri(target), posixpath.dirname(page.file.src_uri) or ".")

    return _LINK.sub(relink, markdown) if page.file.abs_src_path else markdown


def _target(page: File, link: str) -> Path:
    return (Path(page.abs_src_path or "").parent / link).resolve()


def _uri(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    top = [uri for uri, page in _TOP_PAGES.items() if page == path]
    return top[0] if top else f"repository/{_name(path)}.md"


def _name(path: Path) -> str:
    return posixpath.relpath(path.as_posix(), ROOT.as_posix())


def _shown(path: Path) -> str:
    """A page with the text of a file, or of the examples in a folder."""
    parts = ["---\nsearch: {exclude: true}\n---", f"# {_name(path)}"]
    inside = [file for file in sorted(path.rglob("*")) if file.suffix in _SHOWN_SUFFIXES]
    for file in inside if path.is_dir() else [path]:
        if file != path:
            parts.append(f"## {file.relative_to(path).as_posix()}")
        parts.append(f"````{file.suffix[1:]}\n{file.read_text(encoding='utf-8')}````")
    return "\n\n".join(parts)
