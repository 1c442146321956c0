"""An agent's work on one task: it tries, reads what the tools say, and tries again."""

import random
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.model.endpoint import Message, Model
from bench.model.sandbox import Ran

MOST_CALLS = 3
WRONG_RESULT = "a wrong result"
SETS = {"learning": slice(-64), "tuning": slice(-64, -32), "held-out": slice(-32, None)}


class Task(NamedTuple):
    prompt: str
    check: str  # The suite's own way to tell a right result. The model never sees it.


class Call(NamedTuple):
    """One reply of the model, as the tools judged it."""

    ran: Sequence[Ran]
    refusals: frozenset[str]  # The rules that it broke, or the error that it got.
    is_right: bool


class Suite(NamedTuple):
    name: str
    instructions: str
    tasks: Sequence[Task]
    judge: Callable[[Task, str, Path], Call]  # It is given what the model wrote, and an empty folder.
    # Release 2 records only the commands that a project lists. With none, the agent reports through `track()`.
    watched: str = ""
    most_tokens: int = 100  # In one reply.

    def tasks_for(self, purpose: str) -> list[Task]:
        return random.Random(1).sample(list(self.tasks), len(self.tasks))[SETS[purpose]]


class Session(NamedTuple):
    calls: Sequence[Call]
    tokens: int

    @property
    def finished(self) -> bool:
        return not self.calls[-1].refusals and self.calls[-1].is_right

    @property
    def first_time(self) -> bool:
        return self.finished and len(self.calls) == 1

    @property
    def mistakes(self) -> set[str]:
        """A wrong result that the tools accept counts too, so that a block cannot win by teaching empty answers."""
        refusals = {each for call in self.calls for each in call.refusals}
        return refusals if self.calls[-1].refusals or self.finished else refusals | {WRONG_RESULT}


def opening(suite: Suite, block: str, prompt: str) -> list[Message]:
    return [
        {"role": "system", "content": suite.instructions},
        {"role": "user", "content": f"{block}\n\n{prompt}".strip()},
    ]


def work_on(task: Task, block: str, *, suite: Suite, model: Model) -> Session:
    messages = opening(suite, block, task.prompt)
    calls: list[Call] = []
    tokens = 0
    while len(calls) < MOST_CALLS and (not calls or calls[-1].refusals):
        reply = model.reply(messages, suite.most_tokens)
        with tempfile.TemporaryDirectory() as folder:
            calls.append(suite.judge(task, code_in(reply.text), Path(folder)))
        tokens += reply.tokens
        said = "\n".join(each.output for each in calls[-1].ran if each.status)
        messages += [
            {"role": "assistant", "content": reply.text},
            {"role": "user", "content": f"That failed:\n{said}\n\nRead the error, and reply with a corrected version."},
        ]
    return Session(calls, tokens)


def code_in(reply: str) -> str:
    block = re.search(r"```.*\n([\s\S]*?)(?:```|$)", reply)
    return (block[1] if block else reply.strip().strip("`")).strip()
