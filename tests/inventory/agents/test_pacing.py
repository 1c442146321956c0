import itertools
from types import SimpleNamespace

from django.db import connection

from inventory.agents import pacing
from inventory.agents.pacing import Pacer
from inventory.models import Agent


class Clock:
    now = 1.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def test_a_turn_that_runs_long_is_undone_and_taken_in_smaller_steps(api, monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    numbers = itertools.count()

    def step(size):
        began = clock.now
        for _ in range(size):
            Agent.objects.create(key=str(next(numbers)))
            clock.now += 0.02
        return size, clock.now - began

    pacer = Pacer(api.agent.pk)
    sizes, lengths = zip(*(pacer.turn(step) for _ in range(5)), strict=True)
    assert max(lengths) < 0.4
    assert Agent.objects.count() == 1 + sum(sizes) < next(numbers)


def test_one_item_may_take_as_long_as_it_needs(api, monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())

    def step(size):
        clock.now += 5
        return size, Agent.objects.count()

    assert Pacer(api.agent.pk).turn(step) == (1, 1)


def test_steps_far_from_postgresql_stay_large(api, monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    far = SimpleNamespace(vendor="postgresql", execute_wrapper=connection.execute_wrapper)
    monkeypatch.setattr(pacing, "connection", far)

    def round_trip(execute, *statement):
        clock.now += 0.01
        return execute(*statement)

    def step(size):
        with connection.execute_wrapper(round_trip):
            for _ in range(45):
                Agent.objects.exists()
        clock.now += size / 10_000
        return size

    pacer = Pacer(api.agent.pk)
    assert [pacer.turn(step) for _ in range(7)][-1] == pacing.MOST_ITEMS
