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


class _Trouble:
    """What has gone wrong in a domain since its last outcome. A turn with no verdict hands it on to the next."""

    def __init__(self) -> None:
        self._mistakes: dict[str, Mistake] = {}
        self._calls: dict[str, float] = defaultdict(float)

    def add(self, mistakes: Sequence[Mistake], calls: int) -> None:
        """Add the mistakes of one failed run. They share the calls that followed it, so that costs can be added up."""
        groups = {mistake.group: mistake for mistake in reversed(mistakes)}
        for group, mistake in reversed(groups.items()):
            known = self._mistakes.get(group)
            self._mistakes[group] = known if known and (known.worked or not mistake.worked) else mistake
            self._calls[group] += calls / len(groups)

    def mistakes(self) -> list[Mistake]:
        costed = [mistake._replace(calls=round(self._calls[group])) for group, mistake in self._mistakes.items()]
        return sorted(costed, key=lambda mistake: not mistake.can_be_told)[:MOST_PER_OUTCOME]


def results_of(session: Session, rules: Rules, root: str) -> Iterator[Result]:
    """Yield a result for each domain in which a turn ran a command. The domain's last command decides it."""
    troubles: dict[str, _Trouble] = defaultdict(_Trouble)
    for turn in session.turns:
        verdicts = _verdicts(turn, rules, root, troubles)
        judged = sum(success is not None for success, _ in verdicts.values())
        used = _share_of(turn, judged or 1)
        about = turn.key, session.id, turn.time, turn.model
        for domain, (success, pattern) in verdicts.items():
            if success is None:
                yield Result(*about, domain, None)
            else:
                trouble = troubles.pop(domain, None)
                mistakes = trouble.mistakes() if trouble else []
                yield Result(*about, domain, success, trouble is None, mistakes, pattern, used)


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
    verdict = {"domain": result.domain, "success": result.success, "firstTime": result.first_time}
    return {"id": TURN_ID + digest(result.turn, result.domain), **verdict} | {n: v for n, v in optional.items() if v}


def _verdicts(turn: Turn, rules: Rules, root: str, troubles: dict[str, _Trouble]) -> dict[str, tuple[bool | None, str]]:
    """Return each domain's verdict and failure pattern, and add what failed on the way to `troubles`."""
    places = [place for place, call in enumerate(turn.calls) if call.command]
    commands = [call.command for call in turn.calls if call.command]
    runs: dict[str, list[tuple[int, Check]]] = defaultdict(list)
    for place, command in zip(places, commands, strict=True):
        for check in judge(command, rules, root):
            runs[check.domain].append((place, check))
    verdicts: dict[str, tuple[bool | None, str]] = {}
    for domain, checks in runs.items():
        judged = [(place, check) for place, check in checks if check.passed is not None]
        for (place, check), until in zip(judged, [*(at for at, _ in judged[1:]), len(turn.calls) - 1], strict=False):
            if not check.passed:
                troubles[domain].add(check.mistakes, until - place)
        # An interrupted turn had no chance to mend a failure, so the failure counts against the next run instead.
        last = checks[-1][1]
        verdicts[domain] = (True, "") if last.passed else (None if turn.interrupted else last.passed, last.pattern)
    if commands and SHELL not in (rules or ()):
        misused = misuses(commands, root)
        for mistake, failed_at, worked_at in misused:
            troubles[SHELL].add([mistake], 1 if worked_at is None else places[worked_at] - places[failed_at])
        verdicts[SHELL] = (not misused if any(each.status is not None for each in commands) else None), ""
    return verdicts
