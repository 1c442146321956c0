import csv
import io
import json
import random

import pytest

from tests.api_cast import SIGNATURE, outcome, samples
from tests.cast import Api, at
from tests.reliability.lessons.cast import ERRCHECK, FAILED_TEST, listed, misuse, repeat, repeated, turn
from tests.stepping import set_voided

AWKWARD = ["=1+1", "'=1+1", "-rf", "@home", "+1", "'quoted'", 'a, "b"; c', "失敗 → 🙂", "NaN", "007", "```", "{x}"]

both_formats = pytest.mark.parametrize("extension", ["csv", "jsonl"])


def export(person, source, extension, **filters):
    response = person.get(f"/{source._meta.model_name}s/{source.pk}/samples.{extension}", filters)
    assert response.streaming
    return response.getvalue()


def rows(content):
    text = content.decode("utf-8-sig")
    return (
        [json.loads(line) for line in text.splitlines()] if text[:1] == "{" else list(csv.DictReader(io.StringIO(text)))
    )


def everything(api):
    """What two agents with one history have in common."""
    own = dict.fromkeys(["sampleId", "reportedBy", "receivedAt", "url"])
    domains = {name: domain | own for name, domain in api.read("self-model")["domains"].items()}
    return domains, [sample | own for sample in samples(api)], api.prompt(brief=False)


@both_formats
def test_an_export_runs_oldest_first_across_chunks(api, viewer, extension):
    api.record_all(outcome(id=str(n), occurredAt=at(1)) for n in range(1, 1001))
    api.record_all([outcome(id="1001", occurredAt=at(1)), outcome(id="0", occurredAt=at(0))])
    assert [row["id"] for row in rows(export(viewer, api.agent, extension))] == [str(n) for n in range(1002)]


@both_formats
def test_every_flag_is_written_as_true_or_false(api, viewer, run_import, extension):
    run_import("domain,success\ndatabase,1")
    [row] = rows(export(viewer, api.agent, extension))
    flags = [str(row[name]).lower() for name in ("success", "voided", "held", "captured", "undated")]
    assert flags == ["true", "false", "false", "false", "true"]


@both_formats
def test_an_export_holds_only_the_filtered_samples(api, viewer, extension):
    api.record_all([outcome(id="a", host="x"), outcome(id="b"), outcome(success=True, id="c", host="x")])
    api.record("media", id="d", host="x")
    Api("other").record(id="e", host="x")
    assert [row["id"] for row in rows(export(viewer, api.domain(), extension, host="x", result="failure"))] == ["a"]
    assert [row["id"] for row in rows(export(viewer, api.agent, extension, host="x"))] == ["a", "c", "d"]


def test_a_filter_that_cannot_be_read_exports_nothing(api, viewer):
    assert viewer.get(f"/agents/{api.agent.pk}/samples.csv", {"since": "soon"}).status_code == 400


def test_no_cell_is_a_formula(api, viewer):
    fields = ["domain", "id", "failurePattern", "strategy", "host", "model", "sessionId", "note", "missing"]
    for text in (f"\t{sign}SUM(A1)" for sign in "=+-@"):
        api.record(**dict.fromkeys(fields, text), mistakes=[dict.fromkeys(["text", "rule", "failed", "worked"], text)])
    cells = [cell for row in rows(export(viewer, api.agent, "csv")) for cell in row.values()]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_a_name_cannot_shape_the_download(api, viewer):
    api.record('../"x"; 失敗.exe')
    header = viewer.get(f"/domains/{api.agent.domains.get().pk}/samples.csv")["Content-Disposition"]
    assert header.startswith("attachment")
    assert header.rstrip('"').endswith(".csv")
    assert "/" not in header


@both_formats
def test_an_export_gives_another_agent_the_same_samples_scores_and_lessons(api, viewer, run_import, extension):
    for n, text in enumerate(AWKWARD * 2):
        texts = dict.fromkeys(["failurePattern", "strategy", "host", "model", "sessionId", "missing"], text)
        time = at(n * 7 % 5) if n % 4 else None
        api.record(["database", "=media"][n % 2], n % 3 == 0, occurredAt=time, note=f"{text}\n\n\t{text}", **texts)
    set_voided(domain=api.domain(), samples=api.agent.samples.filter(model="-rf"), voided=True, signature=SIGNATURE)
    content, other = export(viewer, api.agent, extension), Api("other")
    assert run_import(content, agent="other").startswith("Recorded 24 outcomes; 0 duplicates")
    assert everything(other) == everything(api)
    assert run_import(content).startswith("Recorded 0 outcomes; 24 duplicates")


def busy_turn(chance, n):
    awkward = dict.fromkeys(["text", "failed", "worked"], chance.choice(AWKWARD)) | {"calls": n}
    mistakes = chance.choices([ERRCHECK, FAILED_TEST, misuse(f"page{n % 7}"), awkward], k=chance.randrange(4))
    text = chance.choice([None, "check the lock", f"timed out after {n}s", f"make exited 2: no rule {n % 2}"])
    fields = {
        "captured": chance.choice([None, True, False]),
        "firstTime": chance.choice([None, True, False]),
        "tokens": chance.choice([None, 0, 2**53 - 1]),
        "project": chance.choice(["shop", "blog", None]),
        "domain": chance.choice(["lint", "shell"]),
        "success": n % 3 == 0,
        "voided": n % 11 == 0,
    }
    return turn(chance.choice([None, *"abcdefg"]), *mistakes, failurePattern=text, strategy=text, **fields)


@both_formats
@pytest.mark.parametrize("seed", range(2))
def test_an_export_gives_another_agent_the_same_mistakes_and_blocks(api, viewer, run_import, extension, seed):
    def known(api):
        shares = {domain.name: domain.first_time_share for domain in api.agent.domains.all()}
        mistakes = [each | {"url": None} for each in listed(api)]
        return everything(api), shares, mistakes, [api.prompt(project=name) for name in ("shop", "blog", "")]

    chance, other = random.Random(seed), Api("other")
    for start in range(0, 90, 3):
        api.record_all(busy_turn(chance, n) for n in range(start, start + 3))
    run_import(export(viewer, api.agent, extension), agent="other")
    assert "Warning" not in run_import.notices
    assert repeated(api, project="shop")
    assert known(other) == known(api)


def test_mistakes_that_tie_keep_their_order_though_history_arrived_late(api, viewer, run_import):
    for minute, rule in [(1, "later"), (0, "earlier")]:
        repeat(api, {"rule": rule, "text": "is broken"}, occurredAt=at(minute))
    other = Api("other")
    run_import(export(viewer, api.agent, "csv"), agent="other")
    assert repeated(other) == repeated(api) == [f"{rule}: is broken (3 sessions)" for rule in ("earlier", "later")]


@both_formats
def test_mistakes_that_wait_for_approval_still_wait_after_an_export(api, viewer, run_import, extension):
    run_import((json.dumps(turn(None, ERRCHECK, held=True)) + "\n") * 3)
    other, third = Api("other"), Api("third")
    run_import(export(viewer, api.agent, extension), agent="other")
    repeat(third, ERRCHECK)
    assert [len(repeated(each)) for each in (api, other, third)] == [0, 0, 1]


def test_a_thousand_samples_with_nothing_in_common_are_all_listed_and_exported(api, viewer):
    """SQLite refuses a thousand conditions joined by OR, which is how Django would look up their hosts."""
    words = ["".join(chr(ord("a") + int(digit)) for digit in f"{n:03}") for n in range(1000)]
    api.record_all(outcome(failurePattern=word, host=word, run=word) for word in words)

    assert [(each["host"], each["run"]) for each in samples(api)] == [(word, word) for word in words]
    assert [json.loads(line)["host"] for line in export(viewer, api.agent, "jsonl").splitlines()] == words
    assert len(export(viewer, api.domain(), "csv").splitlines()) == 1001
