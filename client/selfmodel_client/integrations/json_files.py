"""Changing a JSON or JSON5 file so that its comments, layout and spelling stay as their owner left them."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import json5
from json5.dumper import ModelDumper
from json5.loader import ModelLoader
from json5.model import JSONArray, JSONObject


def parse(path: Path, text: str, *, strict: bool = False) -> dict[str, Any]:
    """Return the file's settings. Pass `strict` for a program that accepts no comments in its JSON."""
    try:
        settings = (json if strict else json5).loads(text if text.strip() else "{}")
    except ValueError as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{path} is not valid JSON: {reason}. Nothing was changed.") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} must hold a JSON object. Nothing was changed.")
    return settings


def changed(path: Path, text: str, change: Callable[[dict[str, Any]], None], *, strict: bool) -> str:
    """Return the text after `change` has edited its settings, or "" if nothing at all is left in the file."""
    before, after = parse(path, text, strict=strict), parse(path, text, strict=strict)
    change(after)
    if after == before:
        return text
    document = json5.loads(text if text.strip() else "{}\n", loader=ModelLoader())
    indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    newline = "\r\n" if "\r\n" in text else "\n"
    _Editor(indent[0] if indent else "  ").update(document.value, before, after, newline)
    written = json5.dumps(document, dumper=ModelDumper())  # type: ignore[arg-type]
    if parse(path, written, strict=strict) != after:
        raise ValueError(f"{path} seems to give one name twice. Nothing was changed.")
    return "" if written.strip() == "{}" else written


class _Editor:
    """Applies changed values to the parsed file. `line` is the line break and indent of the container being edited."""

    def __init__(self, indent: str) -> None:
        self._indent = indent

    def update(self, node: Any, before: Any, after: Any, line: str) -> None:
        members = _Members(node)
        if isinstance(node, JSONObject):
            names = [getattr(key, "characters", None) or getattr(key, "name", "") for key in node.keys]
            edits = [(index, before[name], after[name]) for index, name in enumerate(names) if name in after]
            gone = [index for index, name in enumerate(names) if name not in after]
            new = [(name, value) for name, value in after.items() if name not in before]
        else:
            edits, gone, new = _list_changes(before, after)
        for index, old, value in edits:
            if old != value and type(old) is type(value) and isinstance(value, dict | list):
                self.update(node.values[index], old, value, line + self._indent)
            elif old != value:
                members.replace(index, self._written(value, line))
        for index in reversed(gone):
            members.remove(index)
        for name, value in new:
            key = None if name is None else _node(json.dumps(name))
            members.append(key, self._written(value, line), line + self._indent, line)
        members.save()

    def _written(self, value: object, line: str) -> Any:
        return _node(json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", line + self._indent))


def _list_changes(before: list[Any], after: list[Any]) -> tuple[list[tuple[int, Any, Any]], list[int], list[Any]]:
    """Return the edited, removed and added entries. Entries that were not removed are matched by position."""
    spare = len(before) - len(after)
    gone = [index for index, entry in enumerate(before) if entry not in after][::-1][: max(spare, 0)]
    kept = [index for index in range(len(before)) if index not in gone]
    edits = [(index, before[index], entry) for index, entry in zip(kept, after, strict=False)]
    return edits, sorted(gone + kept[len(after) :]), [(None, entry) for entry in after[len(kept) :]]


class _Members:
    """The members of an object or list, with the space and comments between them."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._starts = node.values if isinstance(node, JSONArray) else node.keys
        self._gaps = [node.leading_wsc, *(start.wsc_before for start in self._starts[1:])]
        if self._starts:
            end = node.trailing_comma or node.values[-1]
            self._gaps.append(end.wsc_after)
            end.wsc_after = []

    def replace(self, index: int, value: Any) -> None:
        old = self._node.values[index]
        value.wsc_before, value.wsc_after = old.wsc_before, old.wsc_after
        self._node.values[index] = value

    def remove(self, index: int) -> None:
        self._gaps[index : index + 2] = [_split(self._gaps[index])[0] + self._gaps[index + 1]]
        if self._starts is not self._node.values:
            del self._starts[index]
        del self._node.values[index]

    def append(self, key: Any, value: Any, inner_line: str, line: str) -> None:
        comments, space = _split(self._gaps.pop())
        self._gaps += [[*comments, inner_line], space if self._starts else [line]]
        if key is not None:
            value.wsc_before = [" "]
            self._starts.append(key)
        self._node.values.append(value)

    def save(self) -> None:
        node = self._node
        node.leading_wsc = self._gaps[0]
        for start, gap in zip(self._starts, [[], *self._gaps[1:]], strict=False):
            start.wsc_before = gap
        if self._starts:
            (node.trailing_comma or node.values[-1]).wsc_after = self._gaps[-1]
        else:
            node.trailing_comma = None
            node.leading_wsc = self._gaps[0] if _split(self._gaps[0])[0] else []


def _split(gap: list[Any]) -> tuple[list[Any], list[Any]]:
    """Split the gap between two members into the part with the comments, and the white space at its end."""
    return (gap[:-1], gap[-1:]) if gap and isinstance(gap[-1], str) else (gap, [])


def _node(text: str) -> Any:
    return json5.loads(text, loader=ModelLoader()).value
