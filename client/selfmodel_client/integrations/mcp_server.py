"""The client's commands as MCP tools. The agent reads each tool's docstring as its description."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel, ConfigDict, StrictBool

from selfmodel_client import __version__, sessions
from selfmodel_client.inventory import gap_commands, queries
from selfmodel_client.inventory.survey import run_survey, summarise
from selfmodel_client.outcomes import failures, recording
from selfmodel_client.prompt_block import domain_names, fetch_block
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import one_line
from selfmodel_client.transport.connection import Connection, ServerError, Unreachable
from selfmodel_client.transport.delivery import Delivery, Receipt

INSTRUCTIONS = (
    "Selfmodel knows what you can run on this host and how reliable you are at each kind of work. When you start, call "
    "survey with your tool names and read get_context. Call check when unsure, before multi-step work and after an "
    "unexpected failure. Call record_outcome when a piece of work ends, with a name from list_domains if one fits."
)
OWN_SESSION = uuid.uuid4().hex[:12]  # This process is one session, if the agent gives no session id.
Request = Context[Any, Any]


class Mistake(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    rule: str | None = None
    failed: str | None = None
    worked: str | None = None


def build_server() -> MCPServer:
    server = MCPServer("selfmodel", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    # Codex asks for approval unless a tool says that it reaches no open world. Ours reach only Selfmodel.
    writes = ToolAnnotations(destructive_hint=False, open_world_hint=False)
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (survey, check, log_gap, resolve_gap, record_outcome):
        server.add_tool(tool, annotations=writes, structured_output=False)
    for reader in (search, get_context, list_domains):
        server.add_tool(reader, annotations=reads, structured_output=False)
    return server


def survey(request: Request, tools: list[str] | None = None) -> str:
    """Survey this host's skills, nodes and binaries, and say what changed. Give the names of all your tools."""
    with _call(request) as (connection, lines):
        result = run_survey(connection, Path.cwd(), tools=tools)
        _raise_unless_unreachable(connection, result.problem, "The survey is saved on this host only.")
        lines.insert(0, summarise(result))
    return "\n".join(lines)


def check(request: Request, needs: list[str]) -> str:
    """Can you use all of these here? A need is a program's name, or skill:NAME, tool:NAME or node:NAME."""
    with _call(request) as (connection, lines):
        lines.insert(0, str(queries.check(connection, needs)))
    return "\n".join(lines)


def search(request: Request, query: str = "") -> str:
    """Find the skills, tools, nodes and binaries whose name or description holds every word. Empty lists them all."""
    with _call(request) as (connection, lines):
        lines[:0] = queries.search_capabilities(connection, query) or ["Nothing matches."]
    return "\n".join(lines)


def log_gap(request: Request, what: str, why: str) -> str:
    """Log something that you could not do on this host. If `what` names a capability, check will say no to it."""
    with _call(request) as (connection, lines):
        _acknowledge(gap_commands.log_gap(connection, what, why), lines)
    return "\n".join(lines)


def resolve_gap(request: Request, what: str) -> str:
    """Close a gap, once the thing works again."""
    with _call(request) as (connection, lines):
        lines.insert(0, "Resolved." if gap_commands.resolve_gap(connection, what) else "It was closed already.")
    return "\n".join(lines)


def record_outcome(
    request: Request,
    domain: str,
    success: StrictBool,
    failure_pattern: str | None = None,
    strategy: str | None = None,
    note: str | None = None,
    model: str | None = None,
    missing: str | None = None,
    task: str | None = None,
    run: str | None = None,
    labels: dict[str, str] | None = None,
    url: str | None = None,
    voided: StrictBool = False,
    mistakes: list[Mistake] | None = None,
    captured: StrictBool = False,
    id: str | None = None,
    amend: StrictBool = False,
    seconds: float | None = None,
    tokens: int | None = None,
    cost: float | None = None,
) -> str:
    """Record how a piece of work went. `domain` is the kind of work: reuse a name from list_domains if one fits.

    Give one short line as the `failure_pattern` of a failure or the `strategy` of a success; it returns in later
    prompts. `note` is detail for people. `missing` is a capability whose absence caused the failure. Retries of one
    job share a `task`. `url` is its trace or log. `voided` keeps a failure that was not your doing out of your score.
    `mistakes` are failures on the way, even to a success: a checker's message with its `rule`, or a complaint with the
    command that `failed` and the one that `worked`. Set `captured` if `failure_pattern` is copied from some output.
    Give your own `id`, such as a ticket's, if the verdict may change: the same `id` with `amend` replaces it. Give
    `seconds`, `tokens` and `cost` (US dollars) only if they were measured.
    """
    with _call(request) as (connection, lines):
        receipt = recording.record_outcome(
            connection,
            domain,
            success,
            failure_pattern=failure_pattern,
            strategy=strategy,
            note=note,
            model=model,
            missing=missing,
            id=id,
            amend=amend,
            voided=voided,
            used=recording.usage(seconds, tokens, cost),
            mistakes=[failures.checked_mistake(**each.model_dump()) for each in mistakes or ()],
            captured=captured,
            belongs_to=recording.grouping(task, run, labels, url),
        )
        _acknowledge(receipt, lines)
    return "\n".join(lines)


def get_context(request: Request, focus: str = "", project: str | None = None) -> str:
    """Read your repeated mistakes, your weak domains with their failures and what has worked, and this host's gaps.

    `focus` names the domain of the work in hand, and leaves out the other domains' lessons. Give a `project` only if
    it is not the current folder's.
    """
    with _call(request) as (connection, lines):
        block = fetch_block(connection, focus=focus, project=project)
        if block.text is None:
            raise ToolError(block.explanation())
        _raise_unless_unreachable(connection, block.problem, "This is the last known block.")
        lines.insert(
            0, block.text or f"No weak domains{', no lessons for that focus' * bool(focus)} and no known gaps."
        )
    return "\n".join(lines)


def list_domains(request: Request) -> str:
    """List the domain names in use, one a line. A synonym would split a domain's history."""
    with _call(request) as (connection, lines):
        lines[:0] = domain_names(connection) or ["No domains yet."]
    return "\n".join(lines)


@contextmanager
def _call(request: Request) -> Iterator[tuple[Connection, list[str]]]:
    """Yield a connection and the answer's lines.

    Warnings join those lines, and errors reach the agent as tool errors.
    """
    lines: list[str] = []
    try:
        yield Connection(_settings(request), warn=lambda message: lines.append(one_line(message))), lines
    except (ServerError, ValueError, OSError) as error:
        raise ToolError(one_line(str(error))) from None


def _settings(request: Request) -> Settings:
    meta: dict[str, Any] = dict(request.request_context.meta or {})
    if "x-codex-turn-metadata" in meta and (session := meta.get("sessionId") or meta.get("threadId")):
        return Settings(session=str(session), program="codex")  # One Codex process may hold several sessions.
    program, session = sessions.session_of_mcp_server()
    return Settings(session=session or OWN_SESSION, program=program)


def _raise_unless_unreachable(connection: Connection, problem: ServerError | None, consequence: str) -> None:
    if isinstance(problem, Unreachable):
        connection.warn(f"{problem} {consequence}")
    elif problem:
        raise problem


def _acknowledge(receipt: Receipt, lines: list[str]) -> None:
    if not receipt.is_safe:
        raise ToolError(" ".join(lines))
    lines.insert(0, "Recorded." if receipt.delivery is Delivery.SENT else "Queued.")
