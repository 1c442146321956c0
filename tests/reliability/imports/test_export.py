import csv
import io
import json

import pytest

from tests.api_cast import SIGNATURE, outcome, samples
from tests.cast import Api, at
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
    api.record_all(outcome(**dict.fromkeys(fields, f"\t{sign}SUM(A1)")) for sign in "=+-@")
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


def test_a_thousand_samples_with_nothing_in_common_are_all_listed_and_exported(api, viewer):
    """SQLite refuses a thousand conditions joined by OR, which is how Django would look up their hosts."""
    words = ["".join(chr(ord("a") + int(digit)) for digit in f"{n:03}") for n in range(1000)]
    api.record_all(outcome(failurePattern=word, host=word, run=word) for word in words)

    assert [(each["host"], each["run"]) for each in samples(api)] == [(word, word) for word in words]
    assert [json.loads(line)["host"] for line in export(viewer, api.agent, "jsonl").splitlines()] == words
    assert len(export(viewer, api.domain(), "csv").splitlines()) == 1001
