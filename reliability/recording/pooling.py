"""Single outcomes that arrive together share one transaction, and so one wait for the disk."""

import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from inventory.agents import Caller
from reliability.recording.outcomes import Entry, record_outcomes
from reliability.schemas import Outcome
from selfmodel_common.errors import Refusal

_Waiting = tuple[Outcome, Future[Entry]]


@dataclass
class _Pool:
    waiting: deque[_Waiting] = field(default_factory=deque)
    turn: threading.Lock = field(default_factory=threading.Lock)


_pools: dict[Caller, _Pool] = {}


def record_pooled(*, caller: Caller, outcome: Outcome) -> Entry:
    """Record one outcome, sharing a commit with concurrent calls by the same caller. Returns after that commit."""
    pool = _pools.get(caller) or _pools.setdefault(caller, _Pool())
    receipt: Future[Entry] = Future()
    pool.waiting.append((outcome, receipt))
    with pool.turn:
        if not receipt.done():
            _settle(caller, [pool.waiting.popleft() for _ in range(len(pool.waiting))])
    return receipt.result()


def _settle(caller: Caller, group: list[_Waiting]) -> None:
    while group:
        outcomes, receipts = zip(*group, strict=True)
        try:
            entries = record_outcomes(agent_id=caller.agent_id, outcomes=outcomes, reporter=caller.name)
        except Refusal as refusal:  # It is one outcome's alone, so the rest go again.
            group.pop(refusal.position or 0)[1].set_exception(refusal)
        except Exception as error:
            while group:
                group.pop()[1].set_exception(error)
        else:
            for receipt, entry in zip(receipts, entries, strict=True):
                receipt.set_result(entry)
            return
