from datetime import timedelta

import pytest
from django.utils import timezone

from reliability.corrections.domains import rename_domain
from reliability.corrections.lessons import set_kept, set_pinned
from tests.api_cast import SIGNATURE, outcome
from tests.cast import at

HEADING = "### Weak Domains — Under 75% Reliability"


def fail(api, *texts, domain="database"):
    api.record_all(outcome(domain, failurePattern=text) for text in texts)


def word(number):
    return "".join(chr(ord("g") + int(digit)) for digit in f"{number:03}")


def test_it_has_its_exact_shape(api):
    fail(api, "once", *["no dry run"] * 2, *(f"HTTP 503 from job {n}" for n in range(3)))
    fail(api, *["No module named 'yaml'"] * 3, "No module named 'toml'")
    api.record(success=True, strategy="rehearse first")
    for domain, days in [("mail", 31), ("fax", 400), ("chat", 29)]:
        api.record(domain, failurePattern="old", occurredAt=(timezone.now() - timedelta(days)).isoformat())
    assert api.prompt(brief=True).splitlines() == [
        HEADING,
        "- database (20% reliable, 11 samples)",
        "  - Known failure: No module named 'yaml' (4 alike)",
        "  - Known failure: HTTP 503 from job … (3 alike)",
        "  - Known failure: no dry run (2×)",
        "  - Known failure: once",
        "  - What has worked: rehearse first",
        "- chat (53% reliable, 1 sample)",
        "  - Known failure: old",
        "- Silent for a month: mail (53%), fax (53%)",
    ]
    assert api.get("context.md", brief="true").text == api.prompt(brief=True)
    assert api.prompt(brief=True, focus="fax").endswith(
        "  - Known failure: old\n- chat (53% reliable, 1 sample)\n- Silent for a month: mail (53%)"
    )


@pytest.mark.parametrize("rare", [20, 300])
def test_pinned_lessons_and_the_commonest_groups_stay_however_many_there_are(api, rare):
    fail(api, "vital", *["common"] * 5, *(f"job {n}" for n in range(9)), *map(word, range(rare)))
    set_pinned(lesson=api.domain().lessons.get(text="vital"), pinned=True, signature=SIGNATURE)
    reply = api.send("context", brief=True)
    lines = [line.removeprefix("  - Known failure: ") for line in reply["text"].splitlines()[2:]]
    assert lines == ["vital", "job … (9 alike)", "common (5×)", *(word(rare - n) for n in range(1, 7))]
    assert reply["truncated"]


def test_in_the_whole_block_too_a_common_lesson_outlasts_newer_ones(api):
    fail(api, *["common"] * 500, *(f"timeout in job {n}" for n in range(50)))
    assert "common" in api.prompt(brief=False)
    assert "common" in api.record()["domains"]["database"]["knownFailurePatterns"]
    assert api.prompt(brief=False, maxChars=150).splitlines()[2] == "  - Known failure: common"


def test_long_lessons_keep_it_within_its_limit_and_every_domain_has_some(api):
    for domain in "abcde":
        api.record_all(
            outcome(domain, success=n % 4 == 0, failurePattern=f"{word(n)} " * 500, strategy=f"{word(n)} " * 500)
            for n in range(1, 80)
        )
    text = api.prompt(brief=True)
    assert len(text) <= 10_000
    assert all(part.count("Known failure") >= 5 for part in text.split("\n- ")[1:])


@pytest.mark.parametrize(("count", "limit", "named"), [(3, 0, 3), (700, None, 700), (1000, 0, 50), (1000, None, 829)])
def test_only_hundreds_of_domains_are_ever_counted_in_place_of_named(api, count, limit, named):
    api.record_all(outcome(f"domain-{n:03}") for n in range(count))
    reply = api.send("context", brief=True, maxChars=limit)
    assert reply["text"].count("domain-") == named
    assert reply["text"].endswith(" more") == (named < count)
    assert (len(reply["text"]) <= 10_000, reply["truncated"]) == (True, True)


def test_a_line_names_no_value_that_few_of_its_group_have(api):
    fail(api, *["no table 'users'"] * 3, *(f"no table '{word(n)}'" for n in range(9)))
    assert api.prompt(brief=True).endswith("no table '…' (12 alike)")


def test_hundreds_of_silent_domains_leave_room_for_a_live_ones_lessons(api):
    api.record_all(outcome(f"a task of long ago, {n}", occurredAt=at(0)) for n in range(500))
    fail(api, "no dry run")
    *live, silent = api.prompt(brief=True).splitlines()
    assert live[-1] == "  - Known failure: no dry run"
    assert silent.endswith(f" and {500 - silent.count('long ago')} more")


@pytest.mark.parametrize("brief", [False, True])
def test_kept_and_pinned_lessons_outlast_every_domains_other_lessons(api, brief):
    for domain in "abc":
        fail(api, *map(word, range(5)), domain=domain)
    api.record_all(outcome("mail", True, strategy=f"vital {word(n)}") for n in range(3))
    for lesson in api.domain("mail").lessons.all():
        set_kept(lesson=lesson, kept=True, signature=SIGNATURE)
    for lesson in api.domain("c").lessons.order_by("id")[:2]:
        set_pinned(lesson=lesson, pinned=True, signature=SIGNATURE)
    texts = [api.prompt(brief=brief, maxChars=limit) for limit in range(100, 600, 10)]
    first = next(text for text in texts if text.count("Known failure") > 2)
    assert (first.count("vital"), word(0) in first, word(1) in first) == (3, True, True)


@pytest.mark.parametrize("brief", [False, True])
def test_a_focus_leaves_other_domains_their_line_alone(api, brief):
    fail(api, "no dry run")
    fail(api, "no codec", domain="media")
    api.record("mail", True, strategy="proofread")
    set_kept(lesson=api.domain("mail").lessons.get(), kept=True, signature=SIGNATURE)
    rename_domain(domain=api.domain("media"), name="video", signature=SIGNATURE)
    bare = f"{HEADING}\n- database (53% reliable, 1 sample)\n- video (53% reliable, 1 sample)"
    assert api.prompt(brief=brief, focus="MEDIA") == f"{bare}\n  - Known failure: no codec"
    assert (
        api.prompt(brief=brief, focus="mail")
        == f"{bare}\n\n### Lessons Worth Keeping\n- mail\n  - What has worked: proofread"
    )
    assert api.get("context.md", brief=brief, focus="something new").text == bare
