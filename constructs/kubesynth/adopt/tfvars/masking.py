"""Hides from python-hcl2 what its grammar lacks or gets wrong, and keeps every position.

Comments become spaces, a heredoc becomes a string, and a letter outside ASCII becomes `x`. The
parser then finds the structure, and the values are read from the text itself.
"""

import re

_IN_CODE = re.compile(r'["(\[{}\])\n]|#|//|/\*|<<-?([^\s"<]+)\n|[^\x00-\x7f]')
_IN_STRING = re.compile(r'\\.|\$\$\{|%%\{|[$%]\{|["\n]')


class Unclosed(Exception):
    def __init__(self, what: str, position: int) -> None:
        self.what = what
        self.position = position


def masked(text: str) -> str:
    """`text` ends with a newline. Raises Unclosed for a string, comment or heredoc."""
    result = list(text)
    opened = ["{"]
    position = 0
    while token := (_IN_STRING if opened[-1] == '"' else _IN_CODE).search(text, position):
        mask = _in_string(token, opened) if opened[-1] == '"' else _in_code(token, opened)
        position = token.start() + len(mask)
        result[token.start() : position] = mask
    return "".join(result)


def _in_string(token: re.Match[str], opened: list[str]) -> str:
    if token[0] == "\n":
        raise Unclosed("string", token.start())
    if token[0] == '"':
        opened.pop()
    elif token[0] in ("${", "%{"):
        opened.append("(")
    else:
        return "x" * len(token[0])
    return token[0]


def _in_code(token: re.Match[str], opened: list[str]) -> str:
    text, start, found = token.string, token.start(), token[0]
    if found in ("#", "//"):
        return " " * (text.index("\n", start) - start)
    if found == "/*":
        if (end := text.find("*/", token.end())) < 0:
            raise Unclosed("comment", start)
        return " " * (end + 2 - start)
    if token[1]:
        closing = re.compile(rf"^[^\S\n]*{re.escape(token[1])}[^\S\n]*$", re.MULTILINE)
        if not (last_line := closing.search(text, token.end())):
            raise Unclosed("heredoc", start)
        return '"' + "x" * (last_line.end() - start - 2) + '"'
    if found == "\n":
        return "\n" if opened[-1] == "{" else " "
    if found in '"([{':
        opened.append(found)
    elif found in ")]}" and len(opened) > 1:
        opened.pop()
    return "x" if f"a{found}".isidentifier() else found
