from inventory.models import Gap
from reliability.domains.changes import Signature
from tests.api_cast import outcome, samples
from tests.inventory.cast import HOST, open_gaps, report, resolve
from tests.stepping import set_voided


def test_a_missing_capability_logs_a_gap_that_lapses(api, clock):
    api.record(host=HOST, missing="ffmpeg", failurePattern="command not found")
    assert open_gaps(api) == [("binary:ffmpeg", "command not found", 1)]
    clock.advance(days=7)
    assert open_gaps(api) == []


def test_each_outcome_is_one_more_report(api):
    api.record_all([outcome("media", host=HOST, missing="tool:tts")] * 3)
    assert open_gaps(api) == [("tool:tts", "needed for media", 3)]


def test_without_a_host_it_only_stays_on_the_sample(api):
    api.record(missing="ffmpeg")
    assert (samples(api)[0]["missing"], Gap.objects.count()) == ("ffmpeg", 0)


def test_a_late_outcome_does_not_reopen_a_resolved_gap(api, clock):
    report(api)
    resolve(api)
    api.record(host=HOST, missing="ffmpeg", occurredAt=clock.ago(hours=1))
    assert open_gaps(api) == []


def test_a_name_of_the_greatest_length_can_be_logged_and_resolved(api):
    api.record(host=HOST, missing="x" * 255)
    assert resolve(api, open_gaps(api)[0][0])


def test_the_sample_and_the_gap_are_stored_together_or_not_at_all(api, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("the gap cannot be saved")

    monkeypatch.setattr(Gap, "save", fail)
    assert api.post("self-model/outcome", outcome(host=HOST, missing="ffmpeg")).status_code == 500
    assert samples(api) == []


def test_a_batch_saves_a_gap_once_however_many_outcomes_report_it(api, django_assert_max_num_queries):
    with django_assert_max_num_queries(30):
        api.record_all([outcome(host=HOST, missing="ffmpeg")] * 50)
    assert Gap.objects.get().reports.count() == 50


def void(api, *ids, voided=True):
    domain = api.domain()
    chosen = domain.samples.filter(external_id__in=ids)
    set_voided(domain=domain, samples=chosen, voided=voided, signature=Signature("reviewer", "a flaky runner"))


def test_a_report_goes_with_its_voided_failure_and_returns_with_it(api):
    api.record_all(outcome(id=why, host=HOST, missing="ffmpeg", failurePattern=why) for why in ("first", "second"))
    void(api, "second")
    assert open_gaps(api) == [("binary:ffmpeg", "first", 1)]
    void(api, "first")
    assert open_gaps(api) == []
    void(api, "second", voided=False)
    assert open_gaps(api) == [("binary:ffmpeg", "second", 1)]
    void(api, "second")
    assert (open_gaps(api), Gap.objects.get().reports.count()) == ([], 0)


def test_voiding_leaves_other_reports_and_restoring_reverses_no_resolution(api):
    report(api)
    api.record(id="one", host=HOST, missing="ffmpeg")
    void(api, "one")
    assert open_gaps(api) == [("ffmpeg", "it crashes", 1)]
    resolve(api)
    void(api, "one", voided=False)
    assert open_gaps(api) == []
