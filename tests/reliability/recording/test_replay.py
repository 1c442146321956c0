"""Whatever happens to a domain, what is stored must equal a plain replay of its samples."""

import random
from dataclasses import dataclass
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from inventory.agents.registry import ensure_agent
from reliability.domains.changes import Signature
from reliability.domains.lookup import find_domain
from reliability.lessons.domain_states import state_of
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome
from tests.cast import EPOCH
from tests.stepping import merge_domains, set_voided

pytestmark = pytest.mark.django_db

SIGNED = Signature("reviewer", "a test")
NAMES = ("a", "b", "c")


@dataclass
class Fact:
    domain: str
    minute: int
    success: bool
    lesson: str = ""
    sample_id: int = 0
    voided: bool = False


def record(agent_id, facts):
    outcomes = [
        Outcome(
            domain=each.domain,
            success=each.success,
            failure_pattern=each.lesson,
            strategy=each.lesson,
            occurred_at=EPOCH + timedelta(minutes=each.minute),
        )
        for each in facts
    ]
    for fact, entry in zip(facts, record_outcomes(agent_id=agent_id, outcomes=outcomes, reporter="test"), strict=True):
        fact.sample_id = entry.sample_id


def assert_agrees(domain, facts):
    """`facts` are in order of arrival. The rule is spelled out here, so that the product's own is not trusted."""
    counted = sorted((each for each in facts if not each.voided), key=lambda each: each.minute)
    score, scores = 0.8, {}
    for n, fact in enumerate(counted, 1):
        scores[fact.sample_id] = score = score + (fact.success - score) / (min(n, 10) + 2)
    stored = dict(domain.samples.filter(voided=False).values_list("id", "score_after"))
    assert stored == pytest.approx(scores, abs=1e-9, rel=0)
    assert domain.samples.count() == len(facts)
    assert domain.score == pytest.approx(score, abs=1e-9, rel=0)
    assert (domain.sample_count, domain.success_count) == (len(counted), sum(each.success for each in counted))
    assert domain.recent_results == [each.success for each in counted[-100:]]

    taught = [(each.success, each.lesson) for each in counted if each.lesson]
    lessons = domain.lessons.filter(count__gt=0)
    assert {(each.success, each.text): each.count for each in lessons} == {key: taught.count(key) for key in taught}
    last_seen = {(each.success, each.lesson): EPOCH + timedelta(minutes=each.minute) for each in counted if each.lesson}
    assert {(each.success, each.text): each.last_seen for each in lessons} == last_seen
    state = state_of(domain, session_id="")
    for success, told in ((False, state.known_failure_patterns), (True, state.recommended_strategies)):
        assert told == [text for kind, text in dict.fromkeys(taught) if kind == success]


@settings(max_examples=40)
@given(st.lists(st.booleans(), min_size=1, max_size=25).flatmap(lambda x: st.permutations(list(enumerate(x)))))
def test_any_arrival_order_gives_the_in_order_scores(arrivals):
    with transaction.atomic():
        agent_id = ensure_agent(name="atlas").pk
        facts = [Fact("a", minute, success, f"lesson {minute % 3}") for minute, success in arrivals]
        for fact in facts:
            record(agent_id, [fact])
        assert_agrees(find_domain(agent_id, "a"), facts)
        transaction.set_rollback(True)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.agent_id = ensure_agent(name="atlas").pk
        self.facts = []
        self.leads_to = {name: name for name in NAMES}

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    def add(self, facts):
        record(self.agent_id, facts)
        self.facts += facts

    def facts_of(self, name):
        return [each for each in self.facts if self.leads_to[each.domain] == self.leads_to[name]]

    # The longest history outruns the stretch after which a replay may stop early.
    @initialize(size=st.sampled_from([0, 8, 12, 800]), seed=st.integers(0, 9))
    def begin(self, size, seed):
        dice = random.Random(seed)
        if size:
            self.add([Fact("a", minute, dice.random() < 0.7, dice.choice(["", "x"])) for minute in range(size)])

    @rule(name=st.sampled_from(NAMES), success=st.booleans(), lesson=st.sampled_from(["", "x", "y"]))
    def record_now(self, name, success, lesson):
        self.add([Fact(name, max((each.minute for each in self.facts), default=0) + 1, success, lesson)])

    @rule(
        facts=st.lists(
            st.builds(
                Fact,
                st.sampled_from(NAMES),
                st.integers(-2, 14) | st.integers(0, 800),
                st.booleans(),
                st.sampled_from(["", "x", "y", "z"]),
            ),
            min_size=1,
            max_size=4,
        )
    )
    def record_late(self, facts):
        self.add(facts)

    @rule(
        name=st.sampled_from(NAMES),
        voided=st.booleans(),
        start=st.integers(0, 12) | st.integers(0, 800),
        length=st.sampled_from([1, 3, 400, 1000]),
        step=st.sampled_from([1, 2, 350]),
    )
    def void_or_restore(self, name, voided, start, length, step):
        if facts := self.facts_of(name):
            chosen, domain = facts[start % len(facts) :][:length:step], find_domain(self.agent_id, name)
            samples = domain.samples.filter(pk__in=[each.sample_id for each in chosen])
            changed = set_voided(domain=domain, samples=samples, voided=voided, signature=SIGNED)
            assert changed == sum(each.voided != voided for each in chosen)
            for fact in chosen:
                fact.voided = voided

    @rule(names=st.permutations(NAMES))
    def merge(self, names):
        source, target = (find_domain(self.agent_id, name) for name in names[:2])
        if source and target and source != target:
            merge_domains(source=source, target=target, signature=SIGNED)
            old, new = (self.leads_to[name] for name in names[:2])
            self.leads_to = {name: new if to == old else to for name, to in self.leads_to.items()}

    @invariant()
    def agrees_with_a_replay(self):
        for name in set(self.leads_to.values()):
            if facts := self.facts_of(name):
                assert_agrees(find_domain(self.agent_id, name), facts)


def test_recording_voiding_restoring_and_merging_always_agree_with_a_replay():
    run_state_machine_as_test(History, settings=settings(max_examples=40, stateful_step_count=14))


def test_late_samples_of_many_domains_are_rescored_side_by_side():
    chance, agent = random.Random(3), ensure_agent(name="atlas")
    sizes = {f"domain {n}": 700 if n in (1, 24) else 3 for n in range(25)}
    facts = [Fact(name, 2 * n, chance.random() < 0.6) for name, size in sizes.items() for n in range(size)]
    late = [Fact(name, minute, chance.random() < 0.6) for name, size in sizes.items() for minute in (1, size)]
    record(agent.pk, facts)

    record(agent.pk, late)

    for name in sizes:
        assert_agrees(find_domain(agent.pk, name), [each for each in facts + late if each.domain == name])
