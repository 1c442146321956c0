"""The command line: its arguments, and how an error ends it."""

import argparse
import io
import sys
from collections.abc import Callable

from selfmodel_client import __version__, sessions
from selfmodel_client.cli import commands
from selfmodel_client.settings import PROGRAMS, Settings
from selfmodel_client.shared.import_flags import add_import_flags
from selfmodel_client.transport.connection import Connection, ServerError, warn_on_stderr

USAGE_ERROR, INTERRUPTED = 2, 130
_SETTINGS = """settings, from the environment:
  SELFMODEL_URL   the server's address
  SELFMODEL_KEY   the agent's API key
  SELFMODEL_HOST  this host's name (default: the machine's)
  SELFMODEL_DIR   where capabilities.md, capability-gaps.md and unsent reports live (default: ~/.selfmodel)"""


def main(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # The words after `run ... --` belong to the user's command, even if they look like our options.
    split = arguments.index("--") if arguments[:1] == ["run"] and "--" in arguments else len(arguments)
    options = _parser().parse_args(arguments[:split], argparse.Namespace(session=None, command=arguments[split + 1 :]))
    try:
        program, session = sessions.session_of_shell()
        settings = Settings(session=options.session or session, program=program)
        return int(options.action(Connection(settings), options))
    except ValueError as error:
        warn_on_stderr(str(error))
        return USAGE_ERROR
    except (ServerError, OSError) as error:
        warn_on_stderr(str(error))
        return commands.CANNOT_TELL if options.action in (commands.can, commands.gate) else commands.FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfmodel",
        description="Tell Selfmodel what this agent can run and how its work went, and read back what it has learned.",
        epilog=_SETTINGS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"selfmodel {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(action: Callable[..., int], summary: str, *, session: bool = False) -> argparse.ArgumentParser:
        name = action.__name__.removesuffix("_")
        command = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action)
        if session:
            command.add_argument("--session", metavar="ID", help="which run of the agent this is (default: its own id)")
        return command

    _learn_options(add(commands.learn, "find the mistakes that repeat in your agents' transcripts; needs no server"))
    _survey_options(add(commands.survey, "probe this host, report it, and print what changed", session=True))
    tools = add(commands.tools, "name all of the agent's tools, which no survey can see", session=True)
    tools.add_argument("names", nargs="+", metavar="NAME")
    can = add(commands.can, "exit 0 if all of these can be used here, 1 if not, 3 if unknown", session=True)
    can.add_argument("needs", nargs="+", metavar="NEED", help="a binary, or skill:NAME, tool:NAME or node:NAME")
    search = add(commands.search, "find skills, tools, nodes and binaries by name and description", session=True)
    search.add_argument("words", nargs="+", metavar="WORD")
    gap = add(commands.gap, "log something that could not be done here")
    gap.add_argument("what", metavar="WHAT", help="a capability, or a few words")
    gap.add_argument("why", metavar="WHY")
    add(commands.resolve, "close a gap").add_argument("what", metavar="WHAT")
    _record_options(add(commands.record, "record how a piece of work went", session=True))
    _run_options(add(commands.run, "run a command, record its result, and exit as it did", session=True))
    add_import_flags(add(commands.import_, "import an eval tool's results, or a table of outcomes"))
    _gate_options(add(commands.gate, "exit 0 if a run is good enough to release, 1 if not, 3 if unknown"))
    _context_options(add(commands.context, "print the prompt block", session=True))
    add(commands.domains, "list the domain names in use")
    add(commands.flush, "send the reports that are queued")
    hook = add(commands.hook, "answer an agent's hook event on standard input")
    hook.add_argument("agent", nargs="?", choices=PROGRAMS, default="claude-code")
    add(commands.mcp, "serve the MCP tools on standard input and output")
    _install_options(add(commands.install, "connect Claude Code, OpenClaw, Codex or Gemini CLI"))
    _install_options(add(commands.uninstall, "take out what install put in"))
    add(commands.doctor, "check each link to the server and the agent, and say how to fix a broken one")
    return parser


def _learn_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files or folders (default: this project's transcripts)"
    )
    parser.add_argument("--project", default="", metavar="NAME", help="the project to read, or the name for the PATHs")
    parser.add_argument("--all", action="store_true", help="read every project's transcripts")
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")
    parser.add_argument("--send", action="store_true", help="record this history on the server, once")


def _survey_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tool", action="append", metavar="NAME", help="one of the agent's tools; name them all")
    parser.add_argument("--skills-dir", action="append", metavar="DIR", help="another folder of skills")
    parser.add_argument("--binary", action="append", metavar="NAME", help="another program to run with --version")


def _record_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN", help="the kind of work")
    result = parser.add_mutually_exclusive_group(required=True)
    result.add_argument("--ok", nargs="?", const="", metavar="STRATEGY", help="it worked, and how")
    result.add_argument("--fail", nargs="?", const="", metavar="PATTERN", help="it failed, and why")
    parser.add_argument("--note", metavar="TEXT", help="detail for people; never put in a prompt")
    parser.add_argument("--model", metavar="NAME", help="the model that did the work")
    parser.add_argument("--missing", metavar="NEED", help="the capability whose absence caused the failure")
    parser.add_argument("--id", metavar="ID", help="your own id for the outcome, which makes a repeat harmless")
    parser.add_argument("--amend", action="store_true", help="replace the verdict of the outcome with that --id")
    parser.add_argument("--seconds", type=float, metavar="N", help="how long the work took")
    parser.add_argument("--tokens", type=int, metavar="N", help="the tokens that it used")
    parser.add_argument("--cost", type=float, metavar="DOLLARS", help="what it cost")
    parser.add_argument("--voided", action="store_true", help="keep it out of the score: it was not the agent's doing")
    _grouping_options(parser)


def _run_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "selfmodel run [OPTION...] DOMAIN -- COMMAND..."
    parser.add_argument("domain", metavar="DOMAIN", help="the kind of work")
    parser.add_argument("--model", metavar="NAME", help="the model that did the work")
    _grouping_options(parser)


def _grouping_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", metavar="NAME", help="the job or test case; its retries share the name")
    parser.add_argument("--run", metavar="NAME", help="the eval run or build")
    parser.add_argument("--label", action="append", default=[], metavar="NAME=VALUE", help="up to ten")
    parser.add_argument("--url", metavar="URL", help="its trace or log")


def _gate_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", required=True, metavar="NAME")
    parser.add_argument("--against", metavar="NAME", help="fail if worse than this run (default: the good ones before)")
    parser.add_argument("--min-rate", type=float, metavar="R", help="fail under this rate, from 0 to 1")
    parser.add_argument("--domain", metavar="NAME", help="judge this domain alone")


def _context_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--brief", action=argparse.BooleanOptionalAction, default=True, help="group the lessons")
    parser.add_argument("--project", metavar="NAME", help="(default: this folder's; give '' for every project)")
    parser.add_argument("--focus", default="", metavar="DOMAIN", help="leave out the other domains' lessons")
    parser.add_argument("--max-chars", type=int, metavar="N", help="leave out gaps, then lessons, to fit")
    parser.add_argument("--write", metavar="FILE", help="keep the block in a marked section of this file instead")


def _install_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", choices=PROGRAMS)
    parser.add_argument("--user", action="store_true", help="in the agent's home folder, not the current one")
    parser.add_argument("--dry-run", action="store_true", help="show the change without making it")
