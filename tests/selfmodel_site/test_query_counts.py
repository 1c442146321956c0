import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.cast import Api, Team, catch_up


def grow(api, start, stop):
    for n in range(start, stop):
        api.survey(f"host-{n}", binaries=["git", f"tool-{n}"])
        fields = {"success": False, "host": f"host-{n}", "failurePattern": f"failure {n}", "missing": f"lack-{n}"}
        fields |= {"run": f"run-{n}", "task": f"task-{n}"}
        api.record_all({"domain": domain, **fields} for domain in ("database", f"domain-{n}"))
        mistakes = [{"rule": f"rule-{n}", "text": "is broken"}] * (n < 9)  # A block with ten asks less.
        failure = {"domain": f"domain-{n}", "success": False, "mistakes": mistakes}
        api.record_all(failure | {"sessionId": f"{n} {each % 3}"} for each in range(9))
    catch_up()


def queries_of(action):
    action()
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries)


@pytest.mark.parametrize(
    "page",
    [
        "/",
        "/mistakes/",
        "/alerts/",
        "/domains/tidy/",
        "/hosts/",
        "/hosts/capability/?name=tool-1",
        "/gaps/",
        "/prompt/",
        "/approvals/",
        "/trials/",
        "/record/",
        "/runs/",
        "/sources/",
        "/connect/",
        "/compare/?by=host",
        "{domain}",
        "{domain}lessons/",
    ],
)
def test_a_page_asks_no_more_of_a_larger_site(admin, api, page):
    grow(api, 0, 2)
    address = page.format(domain=api.domain().get_absolute_url())

    def visit():
        assert admin.get(address).status_code == 200

    small = queries_of(visit)
    grow(api, 2, 12)
    assert queries_of(visit) == small


def test_a_batch_asks_no_more_for_more_outcomes(api):
    def batch(size):
        return queries_of(lambda: api.record_all([{"domain": "a", "success": True, "strategy": "b"}] * size))

    assert batch(500) == batch(2)


@pytest.mark.parametrize("brief", [False, True])
def test_the_prompt_asks_no_more_for_more_domains(api, brief):
    grow(api, 0, 2)
    small = queries_of(lambda: api.prompt(host="host-0", brief=brief))
    grow(api, 2, 12)
    assert queries_of(lambda: api.prompt(host="host-0", brief=brief)) == small


def test_the_metrics_ask_no_more_of_a_larger_site(api):
    team = Team()

    def scrape():
        assert team.client.get("/metrics").status_code == 200

    grow(api, 0, 2)
    small = queries_of(scrape)
    grow(Api("scout"), 2, 12)
    assert queries_of(scrape) == small
