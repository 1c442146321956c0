import json
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings

from tests.faults.load import BATCH, OUTCOME, SURVEY, outcome

GAP = "/v1/inventory/gaps"
CHECK = "/v1/check"
CONTEXT = "/v1/context"
BODIES = {
    OUTCOME: outcome(""),
    GAP: {"host": "build-01", "what": "ffmpeg", "why": "absent"},
    SURVEY: {"host": "build-01", "tools": []},
    CHECK: {"host": "build-01", "needs": ["git"]},
    CONTEXT: {},
}
MAX_BODY = 5 * 1024 * 1024


@pytest.fixture
def post(shared_server, key):
    def post(path, content):
        content = json.dumps(content) if isinstance(content, dict) else content
        return shared_server.send("POST", path, content, {"Authorization": f"Bearer {key}"})

    return post


def assert_refused(answer, field):
    assert (answer.status, answer.json()["error"]) == (400, "InvalidRequest")
    assert answer.json()["issues"][0].startswith(f"{field}: ")
    assert len(answer.text) < 10_000


def assert_too_large(answer):
    assert (answer.status, answer.json()["error"]) == (413, "TooLarge")


def padded(size):
    return json.dumps(outcome("")).encode().ljust(size)


def in_chunks(content):
    return (content[start : start + 65_536] for start in range(0, len(content), 65_536))


@pytest.mark.parametrize(
    ("path", "field", "limit"),
    [
        (OUTCOME, "domain", 100),
        *((OUTCOME, field, 255) for field in ("id", "host", "model", "sessionId", "missing")),
        *((OUTCOME, field, 2000) for field in ("failurePattern", "strategy")),
        (OUTCOME, "note", 10_000),
        *((GAP, field, 255) for field in ("host", "what", "capability", "id")),
        (GAP, "why", 2000),
        *((path, field, 255) for path in (SURVEY, CHECK, CONTEXT) for field in ("sessionId", "host")),
    ],
)
def test_a_text_is_taken_up_to_its_limit_and_no_further(post, path, field, limit):
    widest = "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(limit))  # Four bytes each, and no repeats.
    body = BODIES[path] | {field: widest}
    if path == CHECK:
        post(SURVEY, {"host": body["host"]})

    assert post(path, body).status == 200
    assert_refused(post(path, {**body, field: widest + "x"}), field)


@pytest.mark.parametrize(
    ("field", "limit"),
    [("name", 255), *((field, 2000) for field in ("version", "path", "description", "produces", "detail"))],
)
def test_a_survey_items_text_is_taken_up_to_its_limit_and_no_further(post, field, limit):
    def survey(length):
        return post(SURVEY, {"host": "build-01", "skills": [{"name": "pdf", field: "x" * length}]})

    assert survey(limit).status == 200
    assert_refused(survey(limit + 1), f"skills.0.{field}")


def test_a_batch_holds_a_thousand_outcomes(post):
    assert post(BATCH, {"outcomes": [outcome("")] * 1000}).json()["recorded"] == 1000
    assert_refused(post(BATCH, {"outcomes": [outcome("")] * 1001}), "outcomes")


def test_a_section_holds_five_thousand_items(post):
    items = [{"name": str(n)} for n in range(5001)]

    assert len(post(SURVEY, {"host": "crowded", "binaries": items[1:]}).json()["added"]) == 5000
    assert_refused(post(SURVEY, {"host": "crowded", "binaries": items}), "binaries")


def test_a_check_holds_fifty_approaches_of_a_hundred_needs(post):
    def check(approaches, needs):
        return post(CHECK, {"host": "build-01", "approaches": [list(map(str, range(needs)))] * approaches})

    post(SURVEY, BODIES[SURVEY])

    assert check(50, 100).status == 200
    assert_refused(check(51, 100), "approaches")
    assert_refused(check(50, 101), "approaches.0")


def test_an_agent_holds_two_thousand_domains(shared_server):
    key = shared_server.key("collector")
    for start in (0, 1000):
        outcomes = [outcome("", domain=str(n)) for n in range(start, start + 1000)]
        assert shared_server.call(BATCH, {"outcomes": outcomes}, key=key).status == 200

    assert_refused(shared_server.call(OUTCOME, outcome("", domain="one more"), key=key), "domain")
    assert shared_server.call(OUTCOME, outcome("", domain="1999"), key=key).status == 200


def test_a_time_may_be_a_day_ahead(post):
    def ahead(hours):
        return post(OUTCOME, outcome("", occurredAt=(datetime.now(UTC) + timedelta(hours=hours)).isoformat()))

    assert ahead(23).status == 200
    assert_refused(ahead(25), "occurredAt")


def test_a_page_holds_a_thousand_samples(shared_server, key):
    assert shared_server.call("/v1/self-model/samples?limit=1000", key=key).status == 200
    assert_refused(shared_server.call("/v1/self-model/samples?limit=1001", key=key), "limit")
    assert_refused(shared_server.call(f"/v1/self-model/samples?cursor={'9' * 5000}", key=key), "cursor")


@pytest.mark.parametrize("framing", [bytes, in_chunks])
def test_a_body_holds_five_megabytes(post, framing):
    assert post(OUTCOME, framing(padded(MAX_BODY))).status == 200
    assert_too_large(post(OUTCOME, framing(padded(MAX_BODY + 1))))


@pytest.mark.parametrize("framing", [bytes, in_chunks])
def test_a_caller_that_sends_all_of_a_long_body_before_it_reads_still_gets_the_413(post, framing):
    """A broken connection would look like an outage, and be tried again for ever."""
    assert_too_large(post(OUTCOME, framing(padded(4 * MAX_BODY))))


def test_a_stranger_who_sends_a_large_body_still_gets_the_401(shared_server):
    for path, status in ((OUTCOME, 401), ("/v1/unknown", 404)):
        assert {shared_server.send("POST", path, padded(MAX_BODY), {}).status for _ in range(5)} == {status}


def test_a_huge_body_is_refused_before_it_is_sent(shared_server):
    assert_too_large(shared_server.send("POST", OUTCOME, None, {"Content-Length": str(10**12)}))


@pytest.mark.parametrize("path", ["/import/", "/accounts/login/"])
def test_an_oversized_upload_is_refused(shared_server, path):
    headers = {"Content-Type": "multipart/form-data; boundary=part"}
    upload = bytes(settings.MAX_UPLOAD_SIZE + 1)
    for content, declared in ((upload, {}), (in_chunks(upload), {}), (None, {"Content-Length": str(10**12)})):
        answer = shared_server.send("POST", path, content, headers | declared)
        assert answer.status == 413
        assert "import_outcomes" in answer.text


@pytest.mark.parametrize(
    ("content", "field"),
    [
        pytest.param("[" * 1_000_000, "body", id="deep lists"),
        pytest.param('{"domain":' * 100_000 + "1" + "}" * 100_000, "body", id="deep objects"),
        pytest.param('{"success": true, "domain":' + "[" * 900 + "]" * 900 + "}", "domain", id="a deep field"),
        pytest.param('{"success":' + "9" * 1_000_000 + "}", "body", id="a huge number"),
        pytest.param(b'{"domain": "\xff"}', "body", id="bad UTF-8"),
        pytest.param(outcome("") | {str(n): 0 for n in range(300_000)}, "body", id="countless fields"),
        pytest.param(outcome("", domain="a" + "\u0301" * 200_000 + "\u0316" * 200_000), "domain", id="accents"),
    ],
)
def test_a_body_that_is_costly_to_read_is_refused(post, content, field):
    assert_refused(post(OUTCOME, content), field)


def test_a_section_is_read_only_as_far_as_its_first_bad_item(post):
    answer = post(SURVEY, {"host": "build-01", "tools": [{"name": "Bash", "typo": 1}] * 5000})

    assert answer.json()["message"] == "tools.0.typo: is not a known field"


def test_a_pile_of_accents_is_stored_in_normal_form(post):
    name = "a" + "\u0301\u0316\u0344" * 20

    assert post(OUTCOME, outcome("", domain=name)).json()["domain"] == unicodedata.normalize("NFC", name)
