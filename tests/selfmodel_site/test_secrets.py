"""No way in stores a secret, or sends one back."""

import json
import logging
from contextlib import contextmanager
from io import StringIO
from unittest.mock import patch

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from inventory.models import Gap, GapReport
from reliability.models import Lesson, Sample, TracedResult
from reliability.schemas import _checked_and_masked, _masked_value
from selfmodel_common.api import _masked_to_fit
from selfmodel_common.shared import secret_shapes
from selfmodel_site.logs import KeylessFormatter
from tests import otlp
from tests.api_cast import samples
from tests.cast import at
from tests.forms import filled
from tests.secret_cases import PW

DSN, MASKED = f"postgres://app:{PW}@db", "postgres://app:[masked]@db"
URL = f"https://app:{PW}@ci.example/?token={PW}"
TEXTS = dict.fromkeys(["failure_pattern", "strategy", "note", "task", "missing"], DSN)
PART = PW[:7]  # What a cut may leave of it.
stores_no_secret = pytest.mark.usefixtures("_stored_nowhere")


def cut_at(limit):
    """A text whose password a cut at the limit would part from its @."""
    return f"{'x' * (limit - len('postgres://app:') - 10)} {DSN}"


@pytest.fixture
def _stored_nowhere(db):
    yield
    assert [each.__name__ for each in apps.get_models() if PART in str(list(each._base_manager.values_list()))] == []


@pytest.fixture
def run_import(api, tmp_path):
    def run_import(content, *options):
        (tmp_path / "file").write_text(content)
        call_command(
            "import_outcomes", tmp_path / "file", "--agent=atlas", *options, stdout=(said := StringIO()), stderr=said
        )
        return said.getvalue()

    return run_import


@pytest.fixture
def upload_gaps(api, reviewer):
    def upload_gaps(text):
        file = SimpleUploadedFile("capability-gaps.md", text.encode())
        return reviewer.post("/gaps/upload/", {"agent": api.agent.pk, "host": "h", "new_host": "on", "file": file}).text

    return upload_gaps


@pytest.mark.parametrize("batch", [False, True])
@stores_no_secret
def test_an_outcome(api, batch):
    labels = {"db": DSN, "password": PART, "prompt": "v12"}
    outcome = {"domain": "d", "success": False, "host": "h", "url": URL, "labels": labels, **TEXTS}
    api.record_all([outcome]) if batch else api.record(**outcome)
    [sample] = samples(api)
    assert {sample[name] for name in ("failurePattern", "strategy", "note", "task", "missing")} == {MASKED}
    assert sample["url"] == "https://ci.example/?token=[masked]"
    assert sample["labels"] == {"db": MASKED, "password": "[masked]", "prompt": "v12"}
    assert MASKED in api.prompt()


def test_a_text_that_its_mask_takes_over_the_limit_is_cut_and_not_refused(api):
    api.record(failurePattern=f"{'x' * 1985} password=12345")
    assert len(samples(api)[0]["failurePattern"]) == 2000


def test_names_and_ids_stay_as_they_are(api):
    names = ["password=" + each for each in ("one1", "two2")]
    for name in names:
        api.record(name, id=name, sessionId=name, host=name, model=name, run=name)
    for field in ("domain", "id", "sessionId", "host", "model", "run"):
        assert sorted(each[field] for each in samples(api)) == names


@stores_no_secret
def test_a_survey_a_gap_and_a_check(api):
    item = dict.fromkeys(["version", "path", "description", "produces", "detail"], DSN)
    api.survey("h", binaries=[{"name": "psql", "available": False, **item}])
    assert api.send("inventory/gaps", host="h", what=DSN, why=DSN, capability=f"tool:{DSN}")["what"] == MASKED
    assert api.send("inventory/gaps/resolve", host="h", what=DSN)["resolved"]
    for _ in range(2):
        assert not api.send("check", host="h", needs=[f"mysql {DSN}"])["can"]
    assert Gap.objects.get(what=f"binary:mysql {MASKED}").count == 1


@stores_no_secret
def test_the_forms(api, reviewer, upload_gaps):
    api.record(failurePattern="slow")
    domain, agent = f"/domains/{api.domain().pk}", {"agent": api.agent.pk, "host": "h", "new_host": "on"}
    typed = {
        "/record/": agent | TEXTS | {"domain": "d", "result": "failure", "url": URL, "labels": f"db={DSN}"},
        "/gaps/log/": agent | {"what": DSN, "why": DSN},
        f"{domain}/follow-up/": {"owner": DSN, "note": DSN},
        f"{domain}/rename/": {"name": "renamed", "why": DSN},
        f"{domain}/lessons/new/": {"text": f"use {DSN}", "success": "strategy"},
        f"/lessons/{Lesson.objects.get().pk}/reword/": {"text": DSN, "why": DSN},
    }
    for address, fields in typed.items():
        assert reviewer.post(address, fields).status_code == 302, address
    row = {f"domain-{api.domain('renamed').pk}-{name}": f"also {DSN}" for name in ("owner", "note")}
    assert reviewer.post("/audit/", filled(reviewer, "/audit/", summary=DSN, **row)).status_code == 302
    assert api.domain("renamed").owner == f"also {MASKED}"
    assert PART not in upload_gaps(f"- psql {DSN} | {DSN}\n- {cut_at(60)}")
    assert Gap.objects.get(what=f"psql {MASKED}").why == MASKED


@stores_no_secret
def test_a_file_and_its_preview(api, run_import):
    row = json.dumps({"domain": "d", "success": False, "url": URL, "label.db": DSN, cut_at(60): "", **TEXTS})
    preview = run_import(row, "--dry-run")
    assert MASKED in preview
    assert PART not in preview + run_import(row, f"--label=dsn={DSN}")
    assert samples(api)[0]["labels"] == {"db": MASKED, "dsn": MASKED}


@stores_no_secret
def test_a_test_report_is_masked_before_it_is_cut(api, run_import):
    detail = f"{DSN} {'x' * (9000 - len(PW) - 5)}"
    failure = f'<failure message="{cut_at(300)}">{detail}</failure>'
    run_import(f'<testsuite><testcase name="{cut_at(246)} and more">{failure}</testcase></testsuite>')
    assert "[masked]" in samples(api)[0]["failurePattern"]


@stores_no_secret
def test_telemetry_and_what_waits_to_be_decided(api):
    context = {"selfmodel.task": DSN, "selfmodel.url": URL, "selfmodel.label.db": DSN}
    crash = {"status": {"code": 2, "message": cut_at(200)}}
    spans = [
        otlp.judged_span(1, False, **TEXTS | {"strategy": cut_at(2000)}),
        otlp.span(2, otlp.AGENT | context | {"selfmodel.missing": DSN}, **crash),
        otlp.span(3, {"model_name": "small"}),
        otlp.judged_span(4, cut_at(40)),
    ]
    assert PART.encode() not in otlp.send(api, *spans, resource=context).content
    waiting = otlp.evaluation(9, DSN, score=0.5, why=cut_at(2000), **context, **{"selfmodel.note": DSN})
    otlp.send(api, waiting, resource=context)
    assert samples(api)[0]["failurePattern"] == MASKED
    assert TracedResult.objects.get(kind=TracedResult.Kind.EVALUATION).label == MASKED


@stores_no_secret
def test_a_refusal_that_quotes_what_was_sent(api, run_import):
    outcome = {"domain": "d", "success": True}
    replies = [
        api.post("self-model/outcome", outcome | {cut_at(100): 1}),
        api.post("self-model/outcome", outcome | {"labels": {cut_at(60): "a"}}),
        api.get("inventory", host=DSN),
    ]
    with pytest.raises(CommandError) as caught:
        run_import(f"domain,success\nd,{cut_at(60)}")
    for said in (*(each.text for each in replies), str(caught.value)):
        assert "[masked]" in said


def test_a_line_of_the_log():
    record = logging.makeLogRecord({"msg": "%s failed", "args": (DSN,)})
    assert KeylessFormatter().format(record).endswith(f"{MASKED} failed")


@contextmanager
def before_masking():
    def forget_masks():
        _masked_to_fit.cache_clear()
        _masked_value.cache_clear()
        _checked_and_masked.cache_clear()

    forget_masks()
    try:
        with patch.object(secret_shapes, "_SHAPES", {}):
            yield
    finally:
        forget_masks()


def test_what_was_stored_unmasked_counts_once_when_it_is_sent_again(api, run_import, upload_gaps):
    files = [
        f"domain,success,failurePattern,id\nd,0,{DSN},row",
        f"domain,success,failurePattern\nd,0,{DSN}",
        f"domain,success,task,label.db,occurredAt\nd,0,{DSN},{DSN},{at(0)}",
    ]
    evaluation = otlp.evaluation(0, "fail", why=DSN, **{"selfmodel.note": DSN, "selfmodel.task": DSN})

    def send_all():
        api.record(id="one", **TEXTS)
        api.send("inventory/gaps", host="h", what=DSN, why=DSN, id="one")
        upload_gaps(f"- psql {DSN} | {DSN} | 2026-03-14")
        otlp.send(api, evaluation)
        assert "Warning" not in run_import(files[0])
        for each in files[1:]:
            run_import(each)
        return Sample.objects.count(), GapReport.objects.count()

    with before_masking():
        assert send_all() == (5, 2)
    assert all(PW in str(each) for each in samples(api))
    assert send_all() == (5, 2)
    assert api.send("inventory/gaps/resolve", host="h", what=DSN)["resolved"]


@stores_no_secret
def test_rows_that_differ_only_in_a_secret_each_count(api, run_import):
    for password in (PW, PW[::-1]):
        run_import(f"domain,success,failurePattern,occurredAt\nd,0,password={password},{at(0)}", "--add")
    assert [each["failurePattern"] for each in samples(api)] == ["password=[masked]"] * 2
