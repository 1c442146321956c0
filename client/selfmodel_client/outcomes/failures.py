"""Turning an exception or a command's output into one short pattern, a longer note, and its mistakes."""

import os
import re
import shlex
import shutil
import subprocess
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.agent_folders import root_of
from selfmodel_client.checks.output import PATTERN_LENGTH, mistakes_of_any_tool, pattern_of, telling_line
from selfmodel_client.masking import mask_output
from selfmodel_client.shared.mistakes import Mistake
from selfmodel_client.shared.text import one_line, shorten
from selfmodel_client.shell import missing_programs

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Failure(NamedTuple):
    pattern: str
    note: str
    missing: str = ""
    mistakes: tuple[Mistake, ...] = ()


def checked_mistake(
    text: str, rule: str | None = None, failed: str | None = None, worked: str | None = None
) -> Mistake:
    """Return a mistake that a caller has described."""
    mistake = Mistake(text, rule or "", failed or "", worked or "")
    if not all(isinstance(each, str) for each in mistake[:4]):
        raise TypeError("A mistake's text, rule, failed and worked must be strings.")
    if not one_line(text):
        raise ValueError("A mistake's text must not be blank.")
    return mistake


def of_exception(error: BaseException, *secrets: str) -> Failure:
    note = mask_output("".join(traceback.format_exception(error)), *secrets)
    try:
        message = mask_output(str(error), *secrets).partition("\n")[0]
    except Exception:
        message = ""  # An exception's own __str__ can fail.
    program = next(filter(None, map(_absent_program, _chain(error))), "")
    process = next((each for each in _chain(error) if isinstance(each, subprocess.CalledProcessError)), None)
    mistakes = _mistakes(f"{_text(process.output)}\n{_text(process.stderr)}", *secrets) if process else ()
    pattern = pattern_of(mistakes[0]) if mistakes else _pattern(type(error).__name__, message)
    return Failure(pattern, note, program and f"binary:{program}", mistakes)


def _text(output: object) -> str:
    return output.decode(errors="replace") if isinstance(output, bytes) else str(output or "")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error and its causes, since an agent framework wraps the error that a tool raises."""
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _absent_program(error: BaseException) -> str:
    """Return the program that the error shows to be missing, or "".

    A FileNotFoundError alone proves nothing: it may mean any file, or the folder that a program was to run in.
    """
    if isinstance(error, subprocess.CalledProcessError):
        line = error.cmd if isinstance(error.cmd, str) else shlex.join(map(os.fsdecode, error.cmd))
        return next(reversed(missing_programs(line, error.returncode, os.fsdecode(error.stderr or ""))), "")
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not (isinstance(error, FileNotFoundError) and frames and frames[-1].f_globals is vars(subprocess)):
        return ""
    name = os.fsdecode(error.filename or "")
    is_folder = name == os.fsdecode(frames[-1].f_locals.get("cwd") or "")
    return "" if is_folder or os.sep in name or shutil.which(name) else name


def of_command(program: str, status: int, stdout: str, stderr: str, *secrets: str) -> Failure:
    mistakes = _mistakes(f"{stdout}\n{stderr}", *secrets)
    note = f"{mask_output(stdout, *secrets)}\n{mask_output(stderr, *secrets)}".strip()
    ending = f"was ended by signal {-status}" if status < 0 else f"exited {status}"
    pattern = pattern_of(mistakes[0]) if mistakes else _pattern(f"{program} {ending}", telling_line(note))
    return Failure(pattern, note, mistakes=mistakes)


def _mistakes(output: str, *secrets: str) -> tuple[Mistake, ...]:
    root = ""
    with suppress(OSError):  # The current folder may have been deleted.
        root = str(root_of(Path.cwd()) or Path.cwd())
    return tuple(mistakes_of_any_tool(output, root, *secrets))


def _pattern(subject: str, message: str) -> str:
    # An object's address would make every repeat of one failure a new lesson.
    return shorten(one_line(f"{subject}: {_ADDRESS.sub('', message)}").removesuffix(":"), PATTERN_LENGTH)
