"""Answering `can` and `search`: from the server, or from the last local survey while the server is unreachable."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfmodel_client.capabilities import (
    NOT_FOUND,
    NOT_LISTED,
    NOT_LOOKED_FOR,
    SECTIONS,
    UNAVAILABLE,
    Item,
    Sections,
    binaries_among,
    by_key,
    need_key,
    split_need,
)
from selfmodel_client.inventory import gap_reports, last_survey
from selfmodel_client.inventory.capabilities_file import item_line
from selfmodel_client.inventory.gap_reports import automatic_gap_report, queue_gap
from selfmodel_client.inventory.probes import binaries
from selfmodel_client.inventory.probing import AskAgent
from selfmodel_client.inventory.survey import survey_again
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import fold, one_line
from selfmodel_client.text import checked_name
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, NotFound, ServerError, Unreachable

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The answer of `can`, which is true only for a yes.

    `can` is None when there is no way to tell, and `missing` says why each need is unmet. `installed` has the needs
    that were installed after the gap that blocks them was reported.
    """

    can: bool | None
    missing: Mapping[str, str] = field(default_factory=dict)
    offline: bool = False
    installed: Sequence[str] = ()

    def __bool__(self) -> bool:
        return self.can is True

    def __str__(self) -> str:
        word = {True: "yes", False: "no", None: "cannot tell"}[self.can]
        reasons = [f"{need}: {why}" for need, why in self.missing.items()]
        hints = [
            f"{need} is installed now. If the gap no longer holds, run: selfmodel resolve {shlex.quote(need)}"
            for need in self.installed
        ]
        return "\n".join([word, *map(one_line, reasons + hints)])


def check(connection: Connection, needs: Sequence[str]) -> Verdict:
    needs = [checked_name(need, "capability") for need in needs]
    if not needs:
        raise ValueError("Name at least one capability.")
    verdict, last = _check(connection, needs), last_survey.load(connection.settings)
    if last and verdict.can is not None and (misspelled := _misspelled(last, needs)):
        return replace(verdict, can=False, missing={**verdict.missing, **misspelled})
    return verdict


def _misspelled(last: LastSurvey, needs: list[str]) -> dict[str, str]:
    """Find the binaries that are listed only in another case. The server ignores case, but this host may not."""
    items = by_key(last["sections"])
    return {
        need: f"{NOT_LISTED}: it is spelled {item['name']}"
        for need in needs
        for name in binaries_among([need])
        if (item := items.get(need_key(need))) and item["name"] != name and not binaries.locate(name)
    }


def _check(connection: Connection, needs: list[str]) -> Verdict:
    settings, asked = connection.settings, binaries_among(needs)
    is_for_agent = any(split_need(need)[0] in ("skill", "node") for need in needs)
    last = last_survey.load(settings)
    try:
        if last and not (is_for_agent and last["hurried"]) and not _host_has_changed(settings, last, asked):
            outbox.Flush(connection).run()
            if _is_a_fresh_yes(connection, last, needs):
                return Verdict(can=True)
        # A no is logged as a gap, so survey again before giving that answer.
        surveyed = survey_again(connection, AskAgent.ALWAYS if is_for_agent else AskAgent.NEVER, asked=asked)
        if surveyed is None:
            return Verdict(can=None, missing=dict.fromkeys(needs, "this host could not be surveyed"))
        last = surveyed.survey
        return _ask_read_only(connection, last, needs) if last["rejected"] else _ask_and_log(connection, last, needs)
    except Unreachable as problem:
        connection.warn(f"{problem} Answering from the last local survey.")
        return _check_offline(settings, last, needs) if last else Verdict(can=None, offline=True)
    except ServerError as problem:
        connection.warn(str(problem))
        return Verdict(can=None)


def _host_has_changed(settings: Settings, last: LastSurvey, asked: list[str]) -> bool:
    if last_survey.is_outdated(settings, last, Path.cwd()):
        return True
    return binaries.locate_all([*last["paths"], *asked]) != last["paths"]


def _is_a_fresh_yes(connection: Connection, last: LastSurvey, needs: list[str]) -> bool:
    try:
        reply = _ask(connection, last, needs, log_gap=False)
    except NotFound:
        return False  # The server has yet to hear of this host.
    # The server's survey may come from another machine with the same host name, so the local survey must agree.
    return bool(reply["can"] and not reply["stale"] and not last["owed"] and not _obstacles(last, needs, {}))


def _ask(connection: Connection, last: LastSurvey, needs: list[str], *, log_gap: bool) -> dict[str, Any]:
    listed = _as_listed(last, needs)
    body = {**connection.settings.host_and_session, "needs": list(listed.values()), "logGap": log_gap}
    reply = connection.post("check", body, expect="can")
    lacks = {lack["need"]: lack for lack in reply["approaches"][0]["missing"]}
    return reply | {"lacks": {need: lacks[name] for need, name in listed.items() if name in lacks}}


def _ask_and_log(connection: Connection, last: LastSurvey, needs: list[str]) -> Verdict:
    missing, lacks = {}, _ask(connection, last, needs, log_gap=True)["lacks"]
    for need, lack in lacks.items():
        elsewhere = f" (available on {', '.join(lack['availableOn'])})" if lack["availableOn"] else ""
        missing[need] = lack["why"] + elsewhere
    return replace(_answer(missing), installed=tuple(need for need, lack in lacks.items() if lack.get("installed")))


def _ask_read_only(connection: Connection, last: LastSurvey, needs: list[str]) -> Verdict:
    """Answer from the local survey and the server's gaps, because the server refused the survey."""
    try:
        gaps = gap_reports.by_capability(
            connection.get("inventory", connection.settings.host_and_session, expect="gaps")["gaps"]
        )
    except NotFound:
        gaps = {}
    return _answer(_obstacles(last, needs, gaps))


def _check_offline(settings: Settings, last: LastSurvey, needs: list[str]) -> Verdict:
    gaps, listed = gap_reports.load_open_gaps(settings), _as_listed(last, needs)
    missing = _obstacles(last, needs, gaps)
    for need, why in missing.items():
        if why != NOT_LOOKED_FOR and need_key(listed[need]) not in gaps:
            with suppress(OSError):
                queue_gap(settings, automatic_gap_report(settings, listed[need], why))
    return _answer(missing, offline=True)


def _obstacles(last: LastSurvey, needs: list[str], gaps: Mapping[str, Mapping[str, object]]) -> dict[str, str]:
    items, obstacles = by_key(last["sections"]), {}
    for need, name in _as_listed(last, needs).items():
        item, gap = items.get(need_key(name)), gaps.get(need_key(name))
        if item and not item["available"]:
            obstacles[need] = f"{UNAVAILABLE}: {item.get('detail', '')}"
        elif not item and last_survey.covers(last, name):
            obstacles[need] = NOT_LISTED
        elif gap and not str(gap["why"]).startswith((NOT_LISTED, f"{UNAVAILABLE}: ", NOT_FOUND)):
            obstacles[need] = f"open gap: {gap['why']}"
        elif not item:
            obstacles[need] = NOT_LOOKED_FOR
    return obstacles


def _as_listed(last: LastSurvey, needs: list[str]) -> dict[str, str]:
    return {need: last_survey.listed_name(last, need) for need in needs}


def _answer(missing: dict[str, str], *, offline: bool = False) -> Verdict:
    is_no = any(not why.startswith(NOT_LOOKED_FOR) for why in missing.values())
    return Verdict(can=False if is_no else None if missing else True, missing=missing, offline=offline)


def search_capabilities(connection: Connection, query: str) -> list[str]:
    """Return a line for each capability whose name and description hold every word of the query."""
    settings = connection.settings
    last = last_survey.load(settings)
    if last is None or last["owed"] or last["hurried"] or last_survey.is_outdated(settings, last, Path.cwd()):
        survey_again(connection, AskAgent.IF_DUE)
    try:
        sections: Sections = connection.get("inventory", {**settings.host_and_session, "q": query}, expect="skills")
    except Unreachable as problem:
        connection.warn(f"{problem} Answering from the last local survey.")
        last = last_survey.load(settings)
        known = last["sections"] if last else {}
        sections = {section: [item for item in items if _matches(item, query)] for section, items in known.items()}
    return [
        item_line({**item, "name": f"{kind}:{item['name']}"})
        for section, kind in SECTIONS.items()
        for item in sections.get(section, [])
    ]


def _matches(item: Item, query: str) -> bool:
    text = fold(f"{item['name']} {item.get('description', '')} {item.get('produces', '')}")
    return all(word in text for word in fold(query).split())
