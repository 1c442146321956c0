"""Turning an exception or a command's output into one short pattern and a longer note."""

import os
import re
import shlex
import shutil
import subprocess
import traceback
from collections.abc import Iterator
from typing import NamedTuple

from selfmodel_client.masking import mask_output
from selfmodel_client.shared.text import one_line, shorten
from selfmodel_client.shell import missing_programs

PATTERN_LENGTH = 200

_ERROR_WORDS = re.compile(r"error|fail|fatal|exception|panic|denied|not found|cannot|no such", re.IGNORECASE)
# A line that only counts failures, or passes on another program's failure, makes a useless lesson.
_SUMMARY = re.compile(r"^[=\s-]*\d+ (?:failed|errors?)\b|^make(?:\[\d+\])?: \*\*\* \[|^[\W_]*$")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Failure(NamedTuple):
    pattern: str
    note: str
    missing: str = ""


def of_exception(error: BaseException, *secrets: str) -> Failure:
    note = mask_output("".join(traceback.format_exception(error)), *secrets)
    try:
        message = mask_output(str(error), *secrets).partition("\n")[0]
    except Exception:
        message = ""  # An exception's own __str__ can fail.
    program = next(filter(None, map(_absent_program, _chain(error))), "")
    return Failure(_pattern(type(error).__name__, message), note, program and f"binary:{program}")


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
    stdout, stderr = mask_output(stdout, *secrets), mask_output(stderr, *secrets)
    lines = [line for line in f"{stdout}\n{stderr}".splitlines() if not _SUMMARY.search(line)]
    error_lines = [line for line in lines if _ERROR_WORDS.search(line)] or lines or [""]
    ending = f"was ended by signal {-status}" if status < 0 else f"exited {status}"
    return Failure(_pattern(f"{program} {ending}", error_lines[-1]), f"{stdout}\n{stderr}".strip())


def _pattern(subject: str, message: str) -> str:
    # An object's address would make every repeat of one failure a new lesson.
    return shorten(one_line(f"{subject}: {_ADDRESS.sub('', message)}").removesuffix(":"), PATTERN_LENGTH)
