import pytest
from django.db import OperationalError, connection

from tests.api_cast import invalid, outcome, refusal
from tests.cast import Api


@pytest.mark.parametrize("body", [b"{", b"domain=database", b"[]", b'"text"', b"\xff\xfe\x00", b""])
def test_a_body_that_is_no_json_object_is_a_400(api, body):
    response = api.client.generic("POST", "/v1/self-model/outcome", body, "application/json")
    assert refusal(response) == invalid("body")


def test_json_is_read_whatever_the_content_type_says(api):
    body = '{"domain": "database", "success": true}'
    assert api.client.generic("POST", "/v1/self-model/outcome", body, "application/x-www-form-urlencoded").json()[
        "sampleId"
    ]


def test_every_bad_field_gets_an_issue(api):
    response = api.post("self-model/outcome", outcome("", "no", colour="red"))
    assert response.json()["issues"] == [
        "domain: must not be blank",
        "success: must be true or false",
        "colour: is not a known field",
    ]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi"])
def test_a_missing_or_unknown_key_is_a_401(db, client, header):
    assert refusal(client.get("/v1/self-model", headers={"Authorization": header})) == (401, "Unauthorized")


@pytest.mark.parametrize(
    "route",
    ["self-model/outcome", "self-model/outcomes", "inventory/snapshots", "inventory/gaps", "inventory/gaps/resolve"],
)
def test_a_read_only_key_that_writes_gets_a_403(db, route):
    assert refusal(Api("atlas", read_only=True).post(route, {})) == (403, "Forbidden")


@pytest.mark.parametrize("path", ["/v1/", "/v1/nothing", "/api/v1/nothing", "/v1/self-model/", "/v1/nothing/v1/docs"])
def test_an_unknown_route_is_a_404(api, path):
    assert refusal(api.client.get(path)) == (404, "NotFound")


def test_the_wrong_method_is_a_405_that_names_the_right_one(api):
    response = api.get("self-model/outcome")
    assert (refusal(response), response["Allow"]) == ((405, "MethodNotAllowed"), "POST")


@pytest.mark.parametrize("route", ["health", "self-model"])
def test_a_database_that_is_unavailable_is_a_503_with_a_time_to_retry(api, route):
    def unavailable(*query):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(unavailable):
        response = api.get(route)
    assert refusal(response) == (503, "Unavailable")
    assert int(response["Retry-After"]) > 0


@pytest.mark.parametrize("route", ["self-model/outcome", "context"])
def test_a_statement_that_is_too_complex_is_a_logged_fault_and_no_outage(api, route, caplog):
    """Both drivers raise OperationalError for it, as they do when the database is down."""

    def too_complex(execute, sql, params, many, context):
        return execute(f"SELECT {', '.join(['1'] * 3000)}", None, False, context)

    with connection.execute_wrapper(too_complex):
        response = api.post(route, outcome())

    assert refusal(response) == (500, "ServerError")
    assert [each.exc_info[0] for each in caplog.records if each.exc_info] == [OperationalError]
