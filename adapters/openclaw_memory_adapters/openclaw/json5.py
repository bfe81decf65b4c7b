"""Reads JSON5, and changes one value in it while every other character stays as it was.

The JSON5 libraries write a document out afresh, which loses its owner's comments and layout.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"(?:[\s\ufeff]++|//[^\n\r]*+|/\*(?:[^*]++|\*(?!/))*+\*/)*+")
_SCALAR = re.compile(r""""(?:[^"\\\n]++|\\\r?.)*+"|'(?:[^'\\\n]++|\\\r?.)*+'|[\w$+.-]++""", re.S)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.S)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | dict.fromkeys(
    ("\n", "\r", "\r\n", "\u2028", "\u2029"), ""
)
_WORDS = {"true": True, "false": False, "null": None}
_MAX_DEPTH = 200


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    item_start: int = 0
    """Where its key begins, if it has one."""
    item_end: int = 0
    """After its comma, if it has one."""


def loads(text: str) -> Any:
    """Raises ValueError, with the line at fault."""
    return _document(text).value


def put(text: str, path: Sequence[str], value: object) -> str:
    """Set the value at `path`, making the objects on the way."""
    node = _document(text)
    for depth, key in enumerate(path):
        if not isinstance(node.value, dict):
            raise ValueError(f"{'.'.join(path[:depth]) or 'the document'} must be an object")
        if key not in node.children:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _insert(text, node, f"{json.dumps(key)}: {_dumps(value)}")
        node = node.children[key]
    if node.value == value:
        return text
    return text[: node.start] + _indented(_dumps(value), text, node.start) + text[node.end :]


def prepend(text: str, path: Sequence[str], item: object) -> str:
    """Put an item first in the list at `path`, making the list if need be."""
    node = _find(text, path)
    if node and not isinstance(node.value, list):
        raise ValueError(f"{'.'.join(path)} must be a list")
    return _insert(text, node, _dumps(item)) if node else put(text, path, [item])


def remove(text: str, path: Sequence[str | int]) -> str:
    """Take out the member or item at `path`, and then each parent that this leaves empty."""
    parent = _find(text, path[:-1])
    if not parent or not (node := parent.children.get(path[-1])):
        return text
    if len(parent.children) == 1 and len(path) > 1:
        return remove(text, path[:-1])
    earlier = [child for child in parent.children.values() if child.start < node.start]
    if node.item_end == node.end and earlier:  # Plain JSON must not gain a trailing comma.
        comma = max(child.item_end for child in earlier) - 1
        text = f"{text[:comma]}{text[comma + 1 : node.item_start]} {text[node.item_start :]}"
    before = text[: node.item_start].rstrip()
    if "//" in before.rpartition("\n")[2] and not text[node.item_end :].startswith(("\n", "\r")):
        before = text[: node.item_start]  # What follows would be swallowed by a comment.
    return before + text[node.item_end :]


def _insert(text: str, container: _Node, item: str) -> str:
    inside = container.start + 1
    newline = "\r\n" if "\r\n" in text else "\n"
    first = min((child.item_start for child in container.children.values()), default=None)
    if first is None:
        item = "\n  " + item.replace("\n", "\n  ")
        return text[:inside] + _indented(item, text, inside) + text[inside:]
    lead = newline + _margin(text, first) if "\n" in text[inside:first] else ""
    return f"{text[:inside]}{lead}{_indented(item, text, first)},{text[inside:]}"


def _indented(lines: str, text: str, position: int) -> str:
    return lines.replace("\n", ("\r\n" if "\r\n" in text else "\n") + _margin(text, position))


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dumps(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _find(text: str, path: Sequence[str | int]) -> _Node | None:
    node: _Node | None = _document(text)
    for key in path:
        node = node and node.children.get(key)
    return node


def _document(text: str) -> _Node:
    node = _node(text, _skip(text, 0), 0)
    if (end := _skip(text, node.end)) < len(text):
        raise _mistake(text, end, "the end of the file")
    return node


def _node(text: str, start: int, depth: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closer:
        word, end = _word(text, start)
        try:
            return _Node(_scalar(word), start, end)
        except ValueError:
            raise _mistake(text, start, "a value") from None
    if depth > _MAX_DEPTH:
        raise _mistake(text, start, "less nesting")

    children: dict[str | int, _Node] = {}
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        key, value_start = _key(text, at) if closer == "}" else (len(children), at)
        child = children[key] = _node(text, value_start, depth + 1)
        child.item_start, child.item_end, at = at, child.end, _skip(text, child.end)
        if text.startswith(",", at):
            child.item_end, at = at + 1, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise _mistake(text, at, f"a comma or {closer}")
    values = {key: child.value for key, child in children.items()}
    return _Node(values if closer == "}" else list(values.values()), start, at + 1, children)


def _key(text: str, start: int) -> tuple[str | int, int]:
    word, end = _word(text, start)
    if not text.startswith(":", colon := _skip(text, end)):
        raise _mistake(text, colon, "a colon")
    return _scalar(word) if word[0] in "\"'" else word, _skip(text, colon + 1)


def _word(text: str, start: int) -> tuple[str, int]:
    if not (match := _SCALAR.match(text, start)):
        raise _mistake(text, start, "a name or a value")
    return match[0], match.end()


def _scalar(word: str) -> Any:
    if word[0] in "\"'":
        unescaped = _ESCAPE.sub(_unescape, word[1:-1])
        return unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if word in _WORDS:
        return _WORDS[word]
    try:
        return int(word, 0)
    except ValueError:
        return float(word)


def _unescape(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[3], escape[3])


def _skip(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _mistake(text: str, position: int, expected: str) -> ValueError:
    line = text.count("\n", 0, position) + 1
    return ValueError(f"expected {expected} on line {line}")
