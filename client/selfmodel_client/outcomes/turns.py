"""Turning an agent's turns into outcomes. The hook and `selfmodel learn` both do it here, so their ids are the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from selfmodel_client.checks.misuse import misuses
from selfmodel_client.checks.verdicts import Check, judge
from selfmodel_client.masking import safe_line
from selfmodel_client.outcomes.recording import MOST_USED, sendable
from selfmodel_client.projects import SHELL
from selfmodel_client.settings import digest
from selfmodel_client.shared.mistakes import MOST_PER_OUTCOME, Mistake
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH
from selfmodel_client.transcripts.sessions import Session, Turn
from selfmodel_client.transport.delivery import Report
from selfmodel_client.transport.outbox import TURN_ID

Rules = dict[str, list[str]] | None

_NO_VERDICT = (
    "The turn was interrupted, or its last result is unknown. These mistakes count with the session's next outcome in "
    "this domain, if it has one."
)


class Result(NamedTuple):
    """How one turn went in one domain."""

    turn: str  # This is the turn's key.
    session: str
    at: str
    model: str
    domain: str
    success: bool | None  # This is None if there is no telling.
    first_time: bool = False
    mistakes: Sequence[Mistake] = ()
    pattern: str = ""
    used: Mapping[str, float] = {}

    @property
    def is_reported(self) -> bool:
        return self.success is not None or bool(self.mistakes)


class _Failure(NamedTuple):
    """A run that failed on the way, and the tool calls that followed it."""

    mistakes: Sequence[Mistake]
    calls: int


class _Verdict(NamedTuple):
    success: bool | None
    failures: list[_Failure]
    pattern: str = ""


def results_of(session: Session, rules: Rules, root: str) -> Iterator[Result]:
    """Yield a result for each domain in which a turn ran a command. The domain's last command decides it.

    A turn with no verdict keeps its mistakes, and also hands them on, since they count only with a verdict.
    """
    handed_on: dict[str, list[_Failure]] = defaultdict(list)
    for turn in session.turns:
        verdicts = dict(_verdicts(turn, rules, root))
        used = _share_of(turn, sum(each.success is not None for each in verdicts.values()) or 1)
        about = turn.key, session.id, turn.time, turn.model
        for domain, (success, own, pattern) in verdicts.items():
            handed_on[domain] += own
            if success is None:
                yield Result(*about, domain, None, mistakes=_mistakes_of(own))
            else:
                failures = handed_on.pop(domain)
                yield Result(*about, domain, success, not failures, _mistakes_of(failures), pattern, used)


def _mistakes_of(failures: Sequence[_Failure]) -> list[Mistake]:
    """Return one mistake of each group. Those of one run share its calls, so that costs can be added up."""
    kept: dict[str, Mistake] = {}
    costs: dict[str, float] = defaultdict(float)
    for mistakes, calls in failures:
        groups = {mistake.group: mistake for mistake in reversed(mistakes)}
        for group, mistake in reversed(groups.items()):
            if group not in kept or (mistake.worked and not kept[group].worked):
                kept[group] = mistake
            costs[group] += calls / len(groups)
    costed = [mistake._replace(calls=round(costs[group])) for group, mistake in kept.items()]
    return sorted(costed, key=lambda mistake: not mistake.can_be_told)[:MOST_PER_OUTCOME]


def _share_of(turn: Turn, outcomes: int) -> dict[str, float]:
    """Return each outcome's share of what the turn used, so that the samples add up to it. Zero means unknown."""
    shares = {
        "seconds": round((turn.seconds or 0) / outcomes, 3),
        "tokens": sum(turn.tokens.values()) // outcomes,
        "cost": round(sum(turn.costs.values()) / outcomes, 9),
    }
    return {name: share for name, share in shares.items() if 0 < share <= MOST_USED}


def report_of(result: Result, project: str, host: str, *secrets: str) -> Report:
    optional = {
        "occurredAt": result.at,
        "host": host,
        "sessionId": result.session[:NAME_LENGTH],
        "model": result.model[:NAME_LENGTH],
        "labels": project and {"project": project[:NAME_LENGTH]},
        "failurePattern": result.pattern and safe_line(result.pattern, TEXT_LENGTH, *secrets),
        "captured": bool(result.pattern),
        "mistakes": sendable(result.mistakes, *secrets),
        **result.used,
    }
    report = {"domain": result.domain, "success": bool(result.success), "firstTime": result.first_time}
    report |= {name: value for name, value in optional.items() if value}
    if result.success is None:
        # It has an id of its own, so that it cannot shut out the verdict of a turn that turns out to go on.
        return {
            "id": TURN_ID + digest(result.turn, result.domain, "voided"),
            "voided": True,
            "note": _NO_VERDICT,
            **report,
        }
    return {"id": TURN_ID + digest(result.turn, result.domain), **report}


def _verdicts(turn: Turn, rules: Rules, root: str) -> Iterator[tuple[str, _Verdict]]:
    places = [place for place, call in enumerate(turn.calls) if call.command]
    commands = [call.command for call in turn.calls if call.command]
    runs: dict[str, list[tuple[int, Check]]] = defaultdict(list)
    for place, command in zip(places, commands, strict=True):
        for check in judge(command, rules, root):
            runs[check.domain].append((place, check))
    for domain, checks in runs.items():
        judged = [(place, check) for place, check in checks if check.passed is not None]
        spans = zip(judged, [*(at for at, _ in judged[1:]), len(turn.calls) - 1], strict=False)
        failures = [_Failure(check.mistakes, until - place) for (place, check), until in spans if not check.passed]
        last = checks[-1][1]
        # An interrupted turn had no chance to mend a failure, so the failure counts against the next run instead.
        yield domain, _Verdict(None if turn.interrupted and not last.passed else last.passed, failures, last.pattern)
    if commands and SHELL not in (rules or ()):
        failures = [
            _Failure([mistake], 1 if worked_at is None else places[worked_at] - places[failed_at])
            for mistake, failed_at, worked_at in misuses(commands, root)
        ]
        yield SHELL, _Verdict(not failures if any(each.status is not None for each in commands) else None, failures)
