"""Can the agent do this here? The server answers, or else the last local survey."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfmodel_client.capabilities import SECTIONS, binaries_among, by_key, need_key, split_need
from selfmodel_client.gaps import known_gaps
from selfmodel_client.gaps.reports import automatic_gap_report, queue_gap
from selfmodel_client.inventory import last_survey
from selfmodel_client.inventory.probes import binaries
from selfmodel_client.inventory.survey import survey_again
from selfmodel_client.settings import Settings
from selfmodel_client.text import checked_name, one_line
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, NotFound, ServerError, Unreachable


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """True only for a yes. `can` is None when there is no way to tell; `missing` says why each need is unmet."""

    can: bool | None
    missing: Mapping[str, str] = field(default_factory=dict)
    offline: bool = False

    def __bool__(self) -> bool:
        return self.can is True

    def __str__(self) -> str:
        answer = {True: "yes", False: "no", None: "cannot tell"}[self.can]
        return "\n".join([answer, *(one_line(f"{need}: {why}") for need, why in self.missing.items())])


def check(connection: Connection, needs: Sequence[str]) -> Verdict:
    needs = [checked_name(need, "capability") for need in needs]
    if not needs:
        raise ValueError("Name at least one capability.")
    asked = binaries_among(needs)
    surveyed = _host_has_changed(connection.settings, asked)
    if surveyed:
        survey_again(connection, asked=asked)
    try:
        outbox.Flush(connection).run()
        if not surveyed:
            if _is_a_fresh_yes(connection, needs):
                return Verdict(can=True)
            survey_again(connection, asked=asked)  # A no is logged as a gap, so it had better be current.
        return _verdict(_ask(connection, needs, log_gap=True))
    except Unreachable as problem:
        connection.warn(f"{problem} Answering from the last local survey.")
        return _check_locally(connection.settings, needs)
    except ServerError as problem:
        connection.warn(str(problem))
        return Verdict(can=None)


def _host_has_changed(settings: Settings, asked: list[str]) -> bool:
    last = last_survey.load(settings)
    if last is None or last_survey.is_outdated(settings, last, Path.cwd()):
        return True
    return binaries.locate_all([*last["paths"], *asked]) != last["paths"]


def _is_a_fresh_yes(connection: Connection, needs: list[str]) -> bool:
    try:
        reply = _ask(connection, needs, log_gap=False)
    except NotFound:
        return False  # The server has yet to hear of this host.
    last = last_survey.load(connection.settings)
    return bool(reply["can"] and not reply["stale"] and last and not last["owed"])


def _ask(connection: Connection, needs: list[str], *, log_gap: bool) -> dict[str, Any]:
    return connection.post("check", {**connection.settings.asker, "needs": needs, "logGap": log_gap}, expect="can")


def _verdict(reply: dict[str, Any]) -> Verdict:
    missing = {}
    for lack in reply["approaches"][0]["missing"]:
        elsewhere = f" (available on {', '.join(lack['availableOn'])})" if lack["availableOn"] else ""
        missing[lack["need"]] = lack["why"] + elsewhere
    return Verdict(can=reply["can"], missing=missing)


def _check_locally(settings: Settings, needs: list[str]) -> Verdict:
    last, gaps = last_survey.load(settings), known_gaps.load(settings)
    sections = last["sections"] if last else {}
    items, surveyed_kinds = by_key(sections), {SECTIONS[section] for section in sections}
    missing, unknown = {}, {}
    for need in needs:
        key = need_key(need)
        if key in items and not items[key]["available"]:
            missing[need] = f"unavailable: {items[key].get('detail', '')}"
        elif key not in items and split_need(need)[0] in surveyed_kinds:
            missing[need] = "not listed"
        elif key in gaps:
            missing[need] = f"open gap: {gaps[key]['why']}"
        elif key not in items:
            unknown[need] = "no survey here has covered it"
    for need, why in missing.items():
        if need_key(need) not in gaps:
            with suppress(OSError):
                queue_gap(settings, automatic_gap_report(settings, need, why))
    return Verdict(can=False if missing else None if unknown else True, missing=missing or unknown, offline=True)
