"""Surveying this host, telling the server, keeping `capabilities.md` current, and summarising what changed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from selfmodel_client.capabilities import (
    SECTIONS,
    Changes,
    Item,
    binaries_among,
    by_key,
    compare,
    distinct,
    make_item,
    need_key,
)
from selfmodel_client.inventory import capabilities_file, gap_file, gap_reports, last_survey
from selfmodel_client.inventory.capabilities_file import SEARCH_HINT
from selfmodel_client.inventory.gap_reports import OpenGap
from selfmodel_client.inventory.probes import binaries
from selfmodel_client.inventory.probing import AskAgent, probe
from selfmodel_client.settings import CAPABILITIES_FILE, Settings
from selfmodel_client.shared.text import one_line, shorten
from selfmodel_client.storage import write_file
from selfmodel_client.text import checked_name
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, NotFound, ReadOnly, Refused, ServerError

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey
MOST_NAMED = 30


@dataclass(frozen=True)
class SurveyResult:
    survey: LastSurvey
    changes: Changes
    first_listed: list[str]  # The last survey did not list these, but it may not have looked for them.
    clashes: list[str]
    new_gaps: list[OpenGap]
    unread_sections: list[str]
    problem: ServerError | None


def run_survey(
    connection: Connection,
    folder: Path,
    *,
    tools: Sequence[str] | None = None,
    skill_dirs: Sequence[str] | None = None,
    added: Sequence[str] = (),
    asked: Sequence[str] = (),
    ask_agent: AskAgent = AskAgent.ALWAYS,
    in_background: bool = False,
) -> SurveyResult:
    """Survey this host and report it. Tools and skill folders that are not given stay as they last were."""
    settings = connection.settings
    if not in_background:  # Otherwise that survey could end later, and overwrite the tools that this one is given.
        last_survey.wait_for_background(settings)
    last = last_survey.load(settings)
    named_dirs = _checked_folders(skill_dirs) if skill_dirs else last["skill_dirs"] if last else []
    watched = last_survey.watch_binaries(
        settings,
        added=[checked_name(name, "binary's name") for name in added],
        asked=[*asked, *binaries_among(gap_file.subjects(settings))],
    )
    started_in, program = last_survey.place_of(settings, last, folder)
    survey, clashes = probe(connection, (started_in if program else folder, program), named_dirs, watched, ask_agent)
    unread = [] if "nodes" in survey["sections"] else ["nodes"]
    _carry_over_tools(settings, survey, last, tools)
    changes, problem = _publish(connection, survey, last)
    open_gaps = gap_reports.load_open_gaps(settings)
    survey["gaps"] = list(open_gaps)
    last_survey.save(settings, survey)
    new_gaps = [gap for key, gap in open_gaps.items() if last is None or key not in last["gaps"]]
    listed = compare(last["sections"], survey["sections"])["added"] if last else []
    first_listed = sorted({*listed} - {*changes["added"]})
    return SurveyResult(survey, changes, first_listed, clashes, new_gaps, unread, problem)


def survey_again(
    connection: Connection, ask_agent: AskAgent, *, folder: Path | None = None, asked: Sequence[str] = ()
) -> SurveyResult | None:
    """Survey as a step of another command. If the survey fails, warn and return None."""
    settings = connection.settings
    try:
        folder, _ = last_survey.place_of(settings, last_survey.load(settings), folder or Path.cwd())
        return run_survey(connection, folder, asked=asked, ask_agent=ask_agent)
    except OSError as error:
        connection.warn(f"Cannot survey: {error}")
        return None


def _checked_folders(names: Sequence[str]) -> list[str]:
    folders = [Path(name).expanduser().absolute() for name in names]
    if missing := next((folder for folder in folders if not folder.is_dir()), None):
        raise ValueError(f"There is no folder of skills at {missing}.")
    return list(map(str, folders))


def _carry_over_tools(
    settings: Settings, survey: LastSurvey, last: LastSurvey | None, tools: Sequence[str] | None
) -> None:
    """Fill in the tools, which only the agent can name.

    A new session of the same program in the same folder inherits the last list, which is marked as partial.
    """
    if tools is not None:
        survey["sections"]["tools"] = distinct(make_item(name) for name in tools)
        return
    is_new = bool(settings.session) and not last_survey.if_own_session(settings, last)
    if is_new or (last and last["owed"] and "tools" in last["partial"]):
        survey["partial"].append("tools")
    if last is None:
        return
    program, folder = last["tools_named_in"]
    is_same_place = folder == survey["folder"] and program in ("", survey["program"])
    if is_new and survey["program"] and not is_same_place:
        survey["sections"]["tools"] = []
    else:
        survey["tools_named_in"] = last["tools_named_in"]


def _publish(connection: Connection, survey: LastSurvey, last: LastSurvey | None) -> tuple[Changes, ServerError | None]:
    """Send the survey and then the gaps, and write `capabilities.md`. Return the changes, and any server error."""
    settings = connection.settings
    before = last["sections"] if last else {}
    # Tools that were named while the server was unreachable have not been sent yet.
    sent = {*survey["sections"], *(before if last and last["owed"] else ())}
    survey["sections"] = before | survey["sections"]
    _look_up(settings, survey, [item["name"] for item in before.get("binaries", [])])
    changes, problem = _local_changes(last, survey), None
    try:
        if last is None or last["owed"]:  # The server may know of binaries that this client has forgotten.
            with suppress(NotFound):
                known = connection.get("inventory", settings.host_and_session, expect="binaries")["binaries"]
                _look_up(settings, survey, [item["name"] for item in known])
        changes = _send(connection, survey, sent)
    except ServerError as error:
        problem = error
        survey["rejected"] = isinstance(error, ReadOnly | Refused)
        survey["owed"] = not survey["rejected"]
    survey["partial"] += [each for each in (last["partial"] if last else ()) if each not in {*sent, *survey["partial"]}]
    gap_reports.close_open_gaps(settings, _repaired(last, survey))
    gap_file.queue_new_lines(connection)
    text = None if problem else _fetch_from_server(connection, survey)
    if text is None or capabilities_file.is_too_long(survey):
        text = capabilities_file.render(settings, survey, gap_reports.load_open_gaps(settings).values())
    write_file(settings.directory / CAPABILITIES_FILE, text)
    return changes, problem


def _send(connection: Connection, survey: LastSurvey, sections: set[str]) -> Changes:
    def post() -> dict[str, Any]:
        coverage = {"lookedFor": survey["looked_for"], "partial": survey["partial"], "workspace": survey["workspace"]}
        lists = {section: survey["sections"][section] for section in sections}
        return connection.post(
            "inventory/snapshots", {**connection.settings.host_and_session, **coverage, **lists}, expect="added"
        )

    receipt = post()
    if _look_up(connection.settings, survey, receipt["lookFor"]):
        post()
    return cast(Changes, receipt)


def _look_up(settings: Settings, survey: LastSurvey, names: Sequence[str]) -> bool:
    """Add binaries that were listed before or elsewhere, so that their loss shows. Return whether any name was new."""
    # Such a name is never run, and is looked up only on PATH.
    wanted = binaries_among(f"binary:{name}" for name in names if Path(name).name == name)
    if paths := binaries.locate_all(name for name in wanted if name not in survey["paths"]):
        last_survey.watch_binaries(settings, shared=paths)
        survey["paths"] |= paths
        survey["looked_for"] = binaries.conclusive_names(survey["paths"], survey["program"])
        survey["sections"]["binaries"] = distinct([*survey["sections"]["binaries"], *binaries.probe(paths, trusted=())])
    return bool(paths)


def _local_changes(last: LastSurvey | None, survey: LastSurvey) -> Changes:
    changes = compare(last["sections"] if last else {}, survey["sections"])
    if last:
        changes["added"] = [label for label in changes["added"] if last_survey.covers(last, label)]
        changes["removed"] = [label for label in changes["removed"] if last_survey.covers(survey, label)]
    return changes


def _repaired(last: LastSurvey | None, survey: LastSurvey) -> set[str]:
    """Return the capabilities that became available or were replaced. Their gaps close here, as on the server."""
    if last is None or last["workspace"] != survey["workspace"]:
        return set()
    old = {
        key: (item["available"], item.get("version"), item.get("path"))
        for key, item in by_key(last["sections"]).items()
    }
    return {
        key
        for key, item in by_key(survey["sections"]).items()
        if item["available"]
        and old.get(key) != (True, item.get("version"), item.get("path"))
        and (key in old or last_survey.covers(last, key))
    }


def _fetch_from_server(connection: Connection, survey: LastSurvey) -> str | None:
    """Fetch the server's tools and gaps for this host, and return its `capabilities.md`."""
    settings = connection.settings
    outbox.Flush(connection).run()
    try:
        inventory: dict[str, Any] = connection.get("inventory", settings.host_and_session, expect="gaps")
        text = connection.get_text("inventory.md", settings.host_and_session)
    except ServerError:
        return None
    survey["partial"] = inventory["partial"]
    if inventory["tools"]:
        survey["sections"]["tools"] = [
            make_item(tool["name"], problem="" if tool["available"] else tool.get("detail") or "unavailable")
            for tool in inventory["tools"]
        ]
    if not outbox.queued(settings):
        gap_reports.replace_open_gaps(settings, inventory["gaps"])
    return text


def summarise(result: SurveyResult) -> str:
    items, changes = by_key(result.survey["sections"]), result.changes
    labels = {
        "New": changes["added"],
        "Listed for the first time": result.first_listed,
        "Changed": changes["changed"],
        "Gone": changes["removed"],
    }
    parts, counted_only = {}, False
    for title, all_kinds in labels.items():
        by_section = {
            section: [each for each in all_kinds if each.startswith(f"{kind}:")] for section, kind in SECTIONS.items()
        }
        few = sorted(label for each in by_section.values() if len(each) <= MOST_NAMED for label in each)
        many = [f"{len(each):,} {section}" for section, each in by_section.items() if len(each) > MOST_NAMED]
        parts[title] = [*(_described(label, items.get(need_key(label))) for label in few), *many]
        counted_only |= bool(many)
    parts["Skills that share a name"] = _first_few(result.clashes)
    parts["New gaps"] = _first_few([f"{gap['what']} ({shorten(gap['why'], 120)})" for gap in result.new_gaps])
    parts["Already current"] = [each for each in changes["unchangedSections"] if each not in result.unread_sections]
    lines = [one_line(f"{title}: {', '.join(entries)}") for title, entries in parts.items() if entries]
    return "\n".join([*lines, SEARCH_HINT] if counted_only else lines)


def _first_few(entries: list[str]) -> list[str]:
    rest = len(entries) - MOST_NAMED
    return [*entries[:MOST_NAMED], f"and {rest:,} more"] if rest > 0 else entries


def _described(label: str, item: Item | None) -> str:
    if item is None:
        return label
    if not item["available"]:
        return f"{label} (unavailable: {shorten(item.get('detail', ''), 120)})"
    return f"{label} {item.get('version', '')}".rstrip()
