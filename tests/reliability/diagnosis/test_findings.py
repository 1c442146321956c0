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
    [mark] = viewer.get(f"{after_a_loss}chart/").json()["marks"]
    assert (mark["place"], mark["label"], mark["named"]) == (59.5, "b lost psql", True)
    by_host = viewer.get(after_a_loss).context["breakdowns"].by["host"].worst
    assert [(name, rate.percent) for name, rate in by_host] == [("b", 75), ("a", 100)]


def test_voided_samples_are_no_evidence(correct, api, after_a_loss):
    correct(f"{after_a_loss}void/?result=failure", newest=10**9)
    assert api.read("self-model/diagnosis", domain="database")["findings"] == []


def findings(api):
    return api.read("self-model/diagnosis", domain="database")["findings"]


def linked_results(viewer, api):
    (_, address, _), *_ = viewer.get(api.domain().get_absolute_url()).context["findings"]
    return viewer.get(address).context["matches"]


def run_on_runners(api, surveys):
    """Each runner lives for one job. A job fails without ffmpeg, and one in eleven does anyway."""
    for number, survey in enumerate(surveys):
        api.survey(f"runner-{number}", **survey)
        api.record(success="ffmpeg" in survey["binaries"] and number % 11 != 5, host=f"runner-{number}")


def test_a_binary_that_short_lived_runners_never_had_is_named(api, viewer):
    run_on_runners(api, [{"binaries": ["git", "ffmpeg"]}] * 40 + [{"binaries": ["git"]}] * 20)
    [finding] = findings(api)
    assert (finding["kind"], finding["subject"]) == ("capability", "binary:ffmpeg")
    assert finding["summary"] == "0 of 20 succeeded without ffmpeg, on 20 hosts, against 90% otherwise."
    assert linked_results(viewer, api) == 20


def test_a_binary_that_nobody_looked_for_is_not_said_to_be_lacking(api):
    run_on_runners(api, [{"binaries": ["git", "ffmpeg"]}] * 40 + [{"binaries": ["git"], "lookedFor": ["git"]}] * 20)
    assert [finding["kind"] for finding in findings(api)] == ["drop"]


def test_having_a_capability_can_be_the_cause(api, viewer):
    run_on_runners(api, [{"binaries": ["ffmpeg"]}] * 20)
    for number in range(30):
        api.survey(f"other-{number}", binaries=["ffmpeg"], skills=["pdf"] if number % 2 else [])
        api.record(success=not number % 2, host=f"other-{number}")
    assert findings(api)[0]["summary"].startswith("0 of 15 succeeded with the skill pdf, on 15 hosts")
    assert linked_results(viewer, api) == 15


def test_a_label_can_be_the_cause_whatever_its_case(api, viewer):
    values = ["v11", "V12", "v11", "v12"] * 20
    api.record_all({"domain": "database", "success": each == "v11", "labels": {"prompt": each}} for each in values)
    [finding] = findings(api)
    assert (finding["kind"], finding["subject"]) == ("label", "prompt=V12")
    assert linked_results(viewer, api) == 40


@pytest.mark.parametrize("surveyed", [False, True])
def test_what_the_failures_say_is_missing_is_believed(api, viewer, surveyed):
    for host in "ab":
        api.survey(host, binaries=["awk", "zip"])
    api.record_all({"domain": "database", "host": host, "success": True} for host in "ab" * 30)
    if surveyed:
        api.survey("b", binaries=[])
    for need in ["zip", "binary:ZIP"] * 5:
        api.record(host="a", success=True)
        api.record(host="b", missing=need)
    [finding] = findings(api)
    assert finding["subject"] == "binary:zip"
    assert finding["summary"].startswith(
        "0 of 10 succeeded on b since it lost zip" if surveyed else "10 of 10 failures on b"
    )
    assert "awk" not in finding["summary"]
    assert linked_results(viewer, api) == 10
