import pytest
from django.core.management import CommandError

from tests.api_cast import samples


def dated(*times):
    return "domain;success;occurredAt\n" + "".join(f"database;1;{time}\n" for time in times)


def times(api):
    return [each["occurredAt"] for each in samples(api)]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T21:30:00Z",
        "2026-03-14 23:30:00 +0200",
        "2026-03-14 23:30 GMT+2",
        "2026-03-14 21:30 UTC",
        "2026-03-14 21.30",
        "2026-03-14 21.30.00",
        "2026/3/14 21:30",
        "20260314T213000Z",
        "14.03.2026 21:30",
        "14.3.2026 21.30",
        "14/03/26 21:30",
        "3/14/2026 9:30\u202fPM",
        "14-Mar-26 21:30",
        "March 14, 2026 at 9:30 pm",
        "Sat, 14 Mar 2026 21:30:00 GMT",
        "Sat Mar 14 2026 22:30:00 GMT+0100 (Central European Standard Time)",
        "1773523800",
        "1773523800000",
        "46095,895833333",
    ],
)
def test_a_time_may_be_spelled_in_many_ways(api, run_import, spelling):
    run_import(dated(spelling))
    assert times(api) == ["2026-03-14T21:30:00Z"]


@pytest.mark.parametrize(("clear", "expected"), [("14/03/2026", "2026-02-01"), ("03/14/2026", "2026-01-02")])
def test_one_clear_date_anywhere_settles_the_whole_file(api, run_import, clear, expected):
    run_import(dated("01/02/2026", clear))
    assert times(api) == [f"{expected}T00:00:00Z", "2026-03-14T00:00:00Z"]


@pytest.mark.parametrize(("option", "expected"), [("--day-first", "2026-02-01"), ("--month-first", "2026-01-02")])
def test_dates_that_read_both_ways_wait_for_an_option(api, run_import, option, expected):
    content = dated("03/03/2026", "01/02/2026", "2026-03-14 09.30.15")
    with pytest.raises(CommandError, match=r"Line 3, column occurredAt: “01/02/2026” could be .* --day-first or"):
        run_import(content)
    run_import(content, option)
    assert times(api)[0] == f"{expected}T00:00:00Z"


def test_a_file_that_mixes_both_orders_is_refused(run_import):
    with pytest.raises(CommandError, match=r"Line 3, column occurredAt: .* with the day first"):
        run_import(dated("14/03/2026", "03/14/2026"))


@pytest.mark.parametrize(
    "text",
    [
        *("yesterday", "09:30", "March 2026", "14 March", "2026-02-30", "1850-01-01", "2999-01-01", "########"),
        *("01 02 2026", "010226", "26-03-14", "2026-03-14+02:00", "2026-03-14 09:30 IST", "2026-03-14 09:30+99:00"),
    ],
)
def test_a_time_that_would_take_a_guess_is_refused(run_import, text):
    with pytest.raises(CommandError, match="Line 2, column occurredAt: "):
        run_import(dated(text))


def test_times_without_an_offset_are_in_a_stated_zone(api, run_import):
    printed = run_import(
        dated("2026-01-14 12:00", "2026-04-14 12:00", "2026-04-15 12:00Z"), "--time-zone=Europe/Berlin"
    )
    assert printed.endswith("Times without an offset were read as Europe/Berlin.")
    assert times(api) == ["2026-01-14T11:00:00Z", "2026-04-14T10:00:00Z", "2026-04-15T12:00:00Z"]


def test_the_zone_is_the_sites_unless_given(run_import, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    assert run_import(dated("2026-01-14")).endswith("read as Asia/Tokyo.")


def test_an_unknown_zone_is_refused(run_import):
    with pytest.raises(CommandError, match="Unknown time zone"):
        run_import(dated("2026-01-14"), "--time-zone=Berlin")


def test_the_rows_before_the_first_date_that_needs_an_order_count_once(api, run_import):
    run_import(dated("2026-01-05", "01/02/2026", "2026-02-20", "14/03/2026"))
    assert [each[:10] for each in times(api)] == ["2026-01-05", "2026-02-01", "2026-02-20", "2026-03-14"]
