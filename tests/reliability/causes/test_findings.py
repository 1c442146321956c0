import pytest


@pytest.fixture
def after_a_loss(api):
    def work(count, successes):
        outcomes = [("a", True), ("b", successes)] * count
        api.record_all({"domain": "database", "host": host, "success": success} for host, success in outcomes)

    for host in "ab":
        api.survey(host, binaries=["psql", "git"])
    work(30, True)
    api.survey("b", binaries=["git"])
    work(10, False)
    return api.domain().get_absolute_url()


def test_the_api_names_the_lost_capability(api, after_a_loss):
    diagnosis = api.read("self-model/diagnosis", domain="database")
    [finding] = diagnosis["findings"]
    assert (finding["kind"], finding["subject"]) == ("capability", "binary:psql")
    assert finding["summary"].startswith("0 of 10 succeeded on b since it lost psql on ")
    assert diagnosis["recent"] == {"samples": 80, "successes": 70, "low": 0.785, "high": 0.931}


def test_a_finding_links_to_exactly_its_samples_and_to_the_difference(viewer, after_a_loss):
    [(_, samples, difference)] = viewer.get(after_a_loss).context["findings"]
    assert [each.success for each in viewer.get(samples).context["page"].samples] == [False] * 10
    assert viewer.get(difference).context["difference"].labels()["removed"] == ["binary:psql"]


def test_the_chart_marks_the_loss_and_the_page_breaks_the_domain_down(viewer, after_a_loss):
    [mark] = viewer.get(f"{after_a_loss}chart/").json()["changes"]
    assert (mark["number"], mark["label"]) == (60.5, "b lost psql")
    by_host = viewer.get(after_a_loss).context["breakdowns"]["host"]
    assert [(name, rate.percent) for name, rate in by_host] == [("b", 75), ("a", 100)]


def test_voided_samples_are_no_evidence(correct, api, after_a_loss):
    correct(f"{after_a_loss}void/?result=failure", newest=10**9)
    assert api.read("self-model/diagnosis", domain="database")["findings"] == []
