"""The file edits that an install or uninstall makes, and helpers for working them out."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from selfmodel_client.integrations.agents_file import read_or_empty
from selfmodel_client.masking import mask_eagerly
from selfmodel_client.shell import client_command
from selfmodel_client.storage import write_file

HOOK_SECONDS = 30  # This leaves time for a survey in which both a probed program and the server hang.
# The model may run these unasked. No option of theirs runs a program, or writes a file, of the caller's choosing.
HARMLESS_COMMANDS = ("can", "record", "gap", "resolve", "tools", "search", "domains")
OUR_COMMAND = r"""(?:.*[/\\ ])?['"]?selfmodel(?:_client|\.exe)?['"]?"""

SIGNATURE = "Written by `selfmodel install`"
OUR_HOOK = re.compile(r"""\bselfmodel(?:_client|\.exe)?['"]? hook\b""", re.IGNORECASE)
_AS_WE_WROTE_IT = re.compile(r"(?:'[^']+'|[^\s=]+)(?: -m selfmodel_client)? hook(?: [a-z-]+)?")


class Edit(NamedTuple):
    """A file's text before and after a change. An empty text means that the file does not exist."""

    path: Path
    before: str
    after: str

    def apply(self) -> None:
        if self.after:
            write_file(self.path, self.after)
        elif self.path.is_symlink():
            write_file(self.path, "{}\n" if self.path.suffix == ".json" else "")
        else:
            self.path.unlink()
            with suppress(OSError):
                for folder in self.path.parents:  # Remove the folders that are now empty.
                    if folder in (Path.cwd(), Path.home()):
                        break
                    folder.rmdir()

    def diff(self) -> str:
        # The diff is masked, because the lines around the change may hold the user's own keys.
        before, after = mask_eagerly(self.before).splitlines(), mask_eagerly(self.after).splitlines()
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), n=1, lineterm=""))


def template(name: str) -> str:
    text = (files("selfmodel_client.integrations") / "templates" / name).read_text(encoding="utf-8")
    return text.replace("{selfmodel}", client_command())


def own_file(path: Path, text: str, *, wanted: bool) -> Edit:
    """Write or remove a file of ours. A file without our signature belongs to the user, and is left alone."""
    before, after = read_or_empty(path), text if wanted else ""
    is_theirs = before.strip() and SIGNATURE not in before
    return Edit(path, before, before if is_theirs or before.splitlines() == after.splitlines() else after)


def skill_file(skills_folder: Path, *, wanted: bool) -> Edit:
    return own_file(skills_folder / "selfmodel" / "SKILL.md", template("skill.md"), wanted=wanted)


def json_file(path: Path, change: Callable[["SettingsEditor"], None], *, strict: bool = True) -> Edit:
    from selfmodel_client.integrations import json_files

    before = read_or_empty(path)
    after = json_files.changed(path, before, lambda settings: change(SettingsEditor(path, settings)), strict=strict)
    return Edit(path, before, after)


def read_json(path: Path) -> dict[str, Any]:
    from selfmodel_client.integrations import json_files

    return json_files.parse(path, read_or_empty(path))


class SettingsEditor:
    """Edits the settings of one JSON file. It adds an object or list when needed, and removes any that it empties."""

    def __init__(self, path: Path, content: MutableMapping[str, Any]) -> None:
        self._path, self._content = path, content

    def set_entry(self, names: Sequence[str], key: str, value: object | None) -> None:
        with self._at(names, dict) as table:
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value

    def set_listed(self, names: Sequence[str], wanted: Sequence[str], is_ours: Callable[[str], object]) -> None:
        with self._at(names, list) as entries:
            entries[:] = [each for each in entries if each in wanted or not is_ours(str(each))]
            entries += [each for each in wanted if each not in entries]

    def set_sequence(self, names: Sequence[str], run: list[str], *, wanted: bool) -> None:
        """Add or remove entries that the user may also have. Only the whole sequence, in order, counts as ours."""
        with self._at(names, list) as entries:
            start = next((at for at in range(len(entries)) if entries[at : at + len(run)] == run), None)
            if wanted and start is None:
                entries += run
            elif not wanted and start is not None:
                del entries[start : start + len(run)]

    def set_hooks(self, matchers: Mapping[str, str], program: str, *, wanted: bool, **options: int) -> None:
        """Add or remove our hooks. `matchers` maps each event to the tools that its hook is for, or to "" for all."""
        command = f"{client_command()} hook {program}".removesuffix(" claude-code")
        for event, matcher in matchers.items():
            with self._at(("hooks", event), list) as groups:
                holders = [group for group in groups if _our_hooks_in(group)]
                for group in holders:
                    for hook in _our_hooks_in(group):
                        if not wanted:
                            group["hooks"].remove(hook)
                        # A command that the user has wrapped is left alone.
                        elif _AS_WE_WROTE_IT.fullmatch(hook["command"]):
                            hook["command"] = command  # The client may have moved.
                            hook.update({name: value for name, value in options.items() if name not in hook})
                    if not group["hooks"]:
                        groups.remove(group)
                if wanted and not holders:
                    hook = {"type": "command", "command": command, "timeout": HOOK_SECONDS, **options}
                    groups.append({"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]})

    def get(self, *names: str) -> Any:
        return lookup(self._content, *names)

    @contextmanager
    def _at(self, names: Sequence[str], kind: type) -> Iterator[Any]:
        name, *rest = names
        present, own_kind = self._content.get(name), dict if rest else kind
        if present is not None and not isinstance(present, own_kind):
            needed = "an object" if own_kind is dict else "a list"
            raise ValueError(f"In {self._path}, “{name}” must be {needed}. Nothing was changed.")
        container: Any = own_kind() if present is None else present
        was_filled = bool(present)
        if rest:
            with SettingsEditor(self._path, container)._at(rest, kind) as inner:
                yield inner
        else:
            yield container
        if container and present is None:
            self._content[name] = container
        elif was_filled and not container:
            del self._content[name]


def lookup(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def listed(value: Any, *names: str) -> list[str]:
    entries = lookup(value, *names)
    return list(map(str, entries)) if isinstance(entries, list) else []


def _our_hooks_in(group: object) -> list[dict[str, Any]]:
    hooks = lookup(group, "hooks")
    return [hook for hook in hooks if OUR_HOOK.search(str(lookup(hook, "command")))] if isinstance(hooks, list) else []
