"""Adding up a project's results as the server would."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from heapq import nlargest

from selfmodel_client.learning.history import Work
from selfmodel_client.outcomes.turns import Result
from selfmodel_client.shared.mistakes import (
    ENOUGH_SESSIONS,
    EXAMPLES,
    MOST_TOLD,
    RECENT_SESSIONS,
    Mistake,
    safe_to_tell,
    told_form,
    told_line,
)

Key = tuple[str, str]  # A domain, and a group of its mistakes.


class Group:
    """One mistake, wherever it was made."""

    __slots__ = ("_latest", "calls", "first", "sessions")

    def __init__(self) -> None:
        self.calls, self.first = 0, ""
        self.sessions: set[str] = set()
        self._latest: dict[str, tuple[str, Mistake]] = {}  # The newest sessions' times and examples.

    @property
    def example(self) -> Mistake:
        return max(self._latest.values())[1]

    def add(self, session: str, at: str, mistake: Mistake) -> None:
        self.calls += mistake.calls
        self.first = min(self.first or at, at)
        self.sessions.add(session)
        self._latest[session] = max(self._latest.get(session, (at, mistake)), (at, mistake))
        if len(self._latest) > EXAMPLES:
            del self._latest[min(self._latest, key=self._latest.__getitem__)]

    def form(self, among: Iterable[str] | None = None) -> Mistake:
        """Return the mistake as it would be told, or its latest example if too few sessions have made it."""
        sessions = sorted(self._latest.keys() & (among or self._latest), key=self._latest.__getitem__, reverse=True)
        if len(sessions) >= ENOUGH_SESSIONS:
            return told_form([(each, self._latest[each][1]) for each in sessions])
        text, rule, failed, worked = map(safe_to_tell, self.example[:4])
        return Mistake(text, rule, failed, worked)


class Summary:
    def __init__(self) -> None:
        self.sessions: dict[str, str] = {}  # The time of each session's latest outcome, or "" if it has none.
        self.programs: set[str] = set()
        self.first = self.last = ""
        self.domains: dict[str, Counter[str]] = defaultdict(Counter)
        self.groups: dict[Key, Group] = defaultdict(Group)

    def add(self, work: Work) -> None:
        self.programs.add(work.program)
        self.sessions.setdefault(work.session, "")
        if times := list(filter(None, work.turns.values())):
            self.first, self.last = min(self.first or times[0], *times), max(self.last, *times)
        for result in work.results:
            self._add_result(result)

    def told(self) -> dict[Key, str]:
        """Return the block's line for each mistake that is told, commonest first."""
        recent = set(nlargest(RECENT_SESSIONS, filter(self.sessions.get, self.sessions), key=self.sessions.__getitem__))
        told: dict[Key, str] = {}
        for sessions in (recent, set(self.sessions)):  # Spare places go to the mistakes that repeated earlier.
            counts = {
                key: count
                for key, group in self.groups.items()
                if (count := len(group.sessions & sessions)) >= ENOUGH_SESSIONS
                and group.example.can_be_told
                and key not in told
            }
            for key in nlargest(MOST_TOLD - len(told), counts, key=counts.__getitem__):
                told[key] = told_line(self.groups[key].form(sessions), counts[key])
        return told

    def commonest(self) -> list[tuple[Key, Group]]:
        return sorted(self.groups.items(), key=lambda each: (-len(each[1].sessions), -each[1].calls, each[1].first))

    def _add_result(self, result: Result) -> None:
        counts, session = self.domains[result.domain], result.session
        counts["turns"] += 1
        if result.success is None:
            return
        counts["judged"] += 1
        counts["successes"] += result.success
        counts["firstTime"] += result.first_time
        at = result.at or "undated"
        self.sessions[session] = max(self.sessions[session], at)
        for mistake in result.mistakes:
            self.groups[result.domain, mistake.group].add(session, at, mistake)
