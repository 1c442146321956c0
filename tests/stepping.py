"""Taking a correction through its steps by hand, at sizes that do not depend on the clock."""

from inventory.agents.locking import writing
from reliability.corrections import jobs
from reliability.models import Correction, Domain
from reliability.recording.verifying import disagreements


def fix_steps(monkeypatch, size):
    """Every step takes `size` items, and a page takes only the first."""

    class Steady:
        def __init__(self, agent_id):
            self.agent_id = agent_id

        def turn(self, step):
            with writing(self.agent_id):
                return step(size)

    monkeypatch.setattr(jobs, "Pacer", Steady)
    monkeypatch.setattr(jobs, "PAGE_PATIENCE", 0)


def step(job, size):
    """As a process that knows nothing of the steps before. Returns whether the correction has ended."""
    with writing(job.agent_id):
        return bool(jobs.take_step(Correction.objects.get(pk=job.pk), size).ended_at)


def all_disagreements():
    return [line for domain in Domain.objects.all() for line in disagreements(domain)]
