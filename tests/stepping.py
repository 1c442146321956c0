"""Taking a correction through its steps by hand, at sizes that do not depend on the clock."""

from inventory.agents.leases import Lease
from inventory.agents.locking import writing
from reliability.corrections import jobs, steps
from reliability.corrections.merging import start_merging
from reliability.corrections.rewording import start_merging_lessons, start_rewording
from reliability.corrections.voiding import start_voiding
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
    monkeypatch.setattr(steps, "Pacer", Steady)
    monkeypatch.setattr(jobs, "PAGE_PATIENCE", 0)


def step(job, size):
    """As a process that knows nothing of the steps before. Returns whether the correction has ended."""
    with writing(job.agent_id):
        lease = Lease(Correction.objects.get(pk=job.pk))
        return bool(steps.take_step(lease, jobs.STEPS[job.kind], size).ended_at)


def finish(job):
    while not step(job, 1000):
        pass
    job.refresh_from_db()
    return job


def set_voided(*, domain, **what):
    """Returns how many samples changed."""
    job = finish(start_voiding(domain=domain, **what))
    domain.refresh_from_db()
    return job.changed


def merge_domains(*, target, **what):
    finish(start_merging(target=target, **what))
    target.refresh_from_db()


def reword_lesson(*, lesson, **what):
    finish(start_rewording(lesson=lesson, **what))
    lesson.refresh_from_db()


def merge_lessons(*, domain, text="", **what):
    """Returns the lesson that is left."""
    return domain.lessons.get(pk=finish(start_merging_lessons(domain=domain, text=text, **what)).subject_id)


def all_disagreements():
    return [line for domain in Domain.objects.all() for line in disagreements(domain)]
