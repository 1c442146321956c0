import csv
import io

import pytest

from reliability.domains import export
from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions
from tests.api_cast import invalid, outcome, refusal, samples, state
from tests.cast import Api, at

RICH = {"task": "Café 1", "run": "Nightly", "labels": {"prompt": "v12", "é": "=1"}, "url": "https://logs.example/1"}


@pytest.fixture
def two(api):
    api.record(**RICH, id="rich")
    api.record(labels={"prompt": "v1", "blank": " "}, voided=True, id="other")


def test_the_fields_come_back_and_a_voided_outcome_does_not_count(api, two):
    rich, other = samples(api)
    assert rich.items() >= RICH.items()
    assert (other["labels"], other["voided"], state(api)["sampleCount"]) == ({"prompt": "v1"}, True, 1)


def test_a_voided_outcome_teaches_nothing_and_logs_no_gap(api):
    api.record(voided=True, failurePattern="rig was down", host="build-01", missing="jq")
    assert api.prompt(host="build-01") == ""


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"task": "CAFÉ 1"}, ["rich"]),
        ({"task": "Café"}, []),
        ({"run": "nightly"}, ["rich"]),
        ({"label": "Prompt = V1"}, ["other"]),
        ({"label": "É==1"}, ["rich"]),
        ({"label": "prompt"}, ["rich", "other"]),
        ({"label": "rompt=v1"}, []),
    ],
)
def test_the_api_the_page_and_the_export_filter_alike(api, viewer, two, query, ids):
    address = api.domain().get_absolute_url()
    assert [each["id"] for each in samples(api, **query)] == ids
    assert [each.external_id for each in viewer.get(address, query).context["page"].samples] == ids[::-1]
    assert viewer.get(f"{address}samples.jsonl", query).getvalue().count(b"\n") == len(ids)


def test_the_api_filters_by_voided(api, two):
    assert [samples(api, voided=each)[0]["id"] for each in ("true", "false")] == ["other", "rich"]


@pytest.mark.parametrize(("extension", "label_columns"), [("csv", 200), ("csv", 1), ("jsonl", 200)])
def test_an_export_imports_again_with_them(api, viewer, two, monkeypatch, extension, label_columns):
    monkeypatch.setattr(export, "_MAX_LABEL_COLUMNS", label_columns)
    exported = viewer.get(f"/agents/{api.agent.pk}/samples.{extension}").getvalue()
    copy = Api("copy")
    import_outcomes(agent="copy", file=io.BytesIO(exported), reporter="test", options=ImportOptions())
    fields = [*RICH, "voided", "occurredAt", "scoreAfter"]
    assert [[each[name] for name in fields] for each in samples(copy)] == [
        [each[name] for name in fields] for each in samples(api)
    ]


def test_the_new_columns_of_an_export_come_last(api, viewer, two):
    header = next(csv.reader(io.StringIO(viewer.get(f"/agents/{api.agent.pk}/samples.csv").getvalue().decode())))
    later = ["task", "run", "url", "held", "captured", "undated", "firstTime", "seconds", "tokens", "cost"]
    later += ["mistakes", "history"]
    assert header[header.index("receivedAt") + 1 :] == [*later, "label.prompt", "label.é"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("url", each) for each in ("javascript:alert(1)", "//host/x", "https://", "http://a b", "http://[")),
        *(
            ("labels", each)
            for each in ({"a": 1}, {"a=b": "c"}, {" ": "c"}, {"a": "x" * 256}, {"a": "1", "A": "2"}, ["a"])
        ),
        ("labels", {f"name-{n}": "v" for n in range(11)}),
        ("voided", "yes"),
        ("held", True),
    ],
)
def test_a_bad_one_is_named(api, field, value):
    assert refusal(api.post("self-model/outcome", outcome(**{field: value}))) == invalid(field)


def test_a_batch_that_is_a_run_scores_near_its_rate_in_any_order(api):
    api.record_all(outcome(success=n < 80, run="nightly") for n in range(100))
    assert state(api)["reliabilityScore"] == pytest.approx(0.8, abs=0.04)


def test_a_reviewer_can_enter_them_by_hand(api, reviewer):
    form = {"agent": api.agent.pk, "domain": "database", "result": "failure", **RICH, "labels": "prompt=v12\né = =1"}
    assert list(reviewer.post("/record/", form | {"labels": "prompt"}).context["form"].errors) == ["labels"]
    assert list(reviewer.post("/record/", form | {"url": "ftp://x"}).context["form"].errors) == ["url"]
    reviewer.post("/record/", form | {"voided": "on"})
    assert samples(api)[0].items() >= (RICH | {"voided": True}).items()


def test_a_run_has_the_time_of_its_first_sample_however_they_are_batched(api):
    api.record_all(outcome(run="together", occurredAt=at(minute)) for minute in (1, 2))
    for minute in (1, 2):
        api.record(run="apart", occurredAt=at(minute))
    assert [run.at.isoformat() for run in api.agent.runs.all()] == [at(1), at(1)]
