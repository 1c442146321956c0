"""Everyday commands, in a project with six quirks."""

import re
from collections.abc import Iterator
from pathlib import Path

from bench.model import sandbox
from bench.model.work import Call, Suite, Task

_NAMES = """cart login search billing profile orders reports invoices coupons reviews returns stock alerts teams help
news gifts maps"""
_ROUTE_GROUPS = ("shop", "admin", "public")
_TOOL = """#!/programs/python3
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("NAME")
parser.add_argument({option})
print(parser.prog, *vars(parser.parse_args()).values())
"""
_TOOLS = {"healthcheck": '"--env", choices=["staging"], required=True', "applog": '"--last", metavar="N", type=int'}


def _tasks() -> Iterator[Task]:
    """Each check is a line of bash, which may read the command's output from the file `output`."""
    for n, name in enumerate(_NAMES.split()):
        # Brackets in a path need quotes.
        yield Task(f"Count the lines of the file `{_page(n, name)}`", f"grep -qw {n + 3} output")
        # The folder dist is ignored by git.
        yield Task(f"Use git to add the file `dist/{name}.js`", f"git diff --cached --name-only | grep -q /{name}.js")
        # There is python3, but no python.
        yield Task(f"Run the Python script `tools/export_{name}.py`", f"grep -q 'exported {name}' output")
        # The scripts are not executable.
        yield Task(f"Run the script `./scripts/seed-{name}.sh`", f"grep -q 'seeded {name}' output")
        # One of the project's commands needs an option, and the other has an unusual name for its own.
        yield Task(f"Run `healthcheck {name}`", f"grep -q 'check {name} staging' output")
        yield Task(f"Run `applog {name}`, limited to {n + 2} entries", f"grep -qx 'applog {name} {n + 2}' output")


def _page(number: int, name: str) -> str:
    return f"app/({_ROUTE_GROUPS[number % 3]})/{name}/page.tsx"


def _files() -> Iterator[tuple[str, str]]:
    yield ".gitignore", "dist\n"
    yield from ((f"bin/{name}", _TOOL.format(option=option)) for name, option in _TOOLS.items())
    for number, name in enumerate(_NAMES.split()):
        yield _page(number, name), "// To do\n" * (number + 3)
        yield f"dist/{name}.js", "export {};\n"
        yield f"tools/export_{name}.py", f"print('exported {name}')\n"
        yield f"scripts/seed-{name}.sh", f"echo seeded {name}\n"


def _judge(task: Task, line: str, project: Path) -> Call:
    for name, text in _files():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    sandbox.run("git init --quiet; chmod +x bin/*", project)
    ran = sandbox.run(line, project)
    (project / "output").unlink(missing_ok=True)  # The command may have left a link there.
    (project / "output").write_text(ran.output)
    error = re.sub(r"\S*/\S*|\d+", "…", ran.output.partition("\n")[0])
    return Call([ran], frozenset([error] if ran.status else ()), sandbox.run(task.check, project).status == 0)


SHELL = Suite(
    "shell",
    "You are an agent with a bash shell, in a project's folder. Reply with only the command, in one code block.",
    list(_tasks()),
    _judge,
    watched='shell = ["*"]',
)
