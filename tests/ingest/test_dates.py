import pytest


def dated(*dates):
    return "url\tcreated\n" + "".join(f"example.com/{n}\t{d}\n" for n, d in enumerate(dates))


DAYS = ["2026-03-24", "2026/3/24", "20260324", "24.03.2026", "3/24/26", "24 Mar 2026", "46105"]
DAYS += ["March 24th, 2026", "24-Mar-26", "2026年3月24日", "24. 3. 2026", "Tue, 3/24/2026"]
MOMENTS = [
    *("2026-03-24T14:30:00Z", "2026-03-24 20:00+05:30", "2026-03-24T15:30:00+0100"),
    *("2026-03-24 14:30:00 UTC", "2026-03-24 16:30:00 +0200 CEST", "2026-03-24 09:30 EST"),
    *("3/24/2026 2:30 PM", "24/03/2026, 14:30:00", "24/Mar/2026:17:30:00 +0300"),
    *("Tue, 24 Mar 2026 14:30:00 GMT", "Tue Mar 24 2026 16:30:00 GMT+0200 (Eastern Europe)"),
    *("March 24, 2026 at 2:30 pm", "Mar 24, 2026 4:30 PM GMT+2", "14:30 24-03-2026"),
    *("24.03.2026 14.30", "2026-03-24 14.30.00", "3/24/26 2.30 PM", "24 Mar 2026, 14.30"),
    *("1774362600", "1774362600000", "1774362600000000", "20260324143000", "46105.6041666667"),
]


@pytest.mark.parametrize("text", DAYS + MOMENTS)
def test_spellings(column, text):
    time = "00:00" if text in DAYS else "14:30"
    assert column(dated(text), "created_at") == [f"2026-03-24T{time}:00Z"]


@pytest.mark.parametrize(
    "text",
    ["March 2026", "2026", "24 Mar", "31/02/2026", "soon", "1.77E+09", "2026-03-24 10:00 IST"],
)
def test_what_would_be_a_guess_is_rejected(read, text):
    report = read(dated("2026-01-01", text))
    assert [(error.line, error.message[:10]) for error in report.errors] == [(3, "created_at")]


@pytest.mark.parametrize(("last", "first"), [("24/03/2026", "04-03"), ("03/24/2026", "03-04")])
def test_the_last_row_settles_the_order_of_the_first(column, last, first):
    dates = column(dated(*["03/04/2026"] * 2000, last), "created_at")
    assert dates[0].startswith(f"2026-{first}")


def test_order_is_asked_for_only_where_it_matters(column, refusal):
    assert "--date-order" in refusal(dated("2026-01-01", "03.04.2026"))
    assert "--date-order ymd" in refusal(dated("26-03-24"))
    assert "line 2 and" in refusal(dated("24/03/2026", "03/24/2026"))
    assert column(dated("03/03/2026"), "created_at") == ["2026-03-03T00:00:00Z"]
    assert column(dated("03/04/2026"), "created_at", date_order="mdy") == ["2026-03-04T00:00:00Z"]


def test_a_date_against_the_given_order_is_not_swapped(read):
    report = read(dated("03/04/2026", "03/24/2026"), date_order="dmy")
    assert [error.line for error in report.errors] == [3]


def test_short_years_after_dots_need_no_option(column):
    days = [moment[:10] for moment in column(dated("24.03.26", "02.04.26"), "created_at")]
    assert days == ["2026-03-24", "2026-04-02"]


@pytest.mark.parametrize("mark", "/.-")
def test_a_short_year_may_come_first(column, refusal, mark):
    content = dated(*(text.replace("/", mark) for text in ["24/03/15", "24/12/31"]))
    assert "--date-order ymd" in refusal(content)
    days = [moment[:10] for moment in column(content, "created_at", date_order="ymd")]
    assert days == ["2024-03-15", "2024-12-31"]
