import datetime as dt
import random
from itertools import combinations

import openpyxl
import polars as pl
import pytest
from babel.dates import format_datetime
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import basketry as bk
from basketry.errors import ErrorCode
from basketry.reading.encoding.dates import LOCALES, load_calendar_names

TIMESTAMP = dt.datetime(2024, 3, 15, 14, 30)


def read_with_times(*times, **options):
    lines = pl.DataFrame({"o": range(len(times)), "i": "tea", "t": times})
    return bk.read_baskets(lines, basket="o", item="i", time="t", **options)


@pytest.mark.parametrize(
    "cell",
    [
        TIMESTAMP,
        "2024-03-15 14:30",
        "2024/3/15 2:30:00 pm",
        "15/03/24 14:30",
        "03/15/2024 2:30 PM",
        "15.3.2024, 14:30",
        "15 März 2024 14:30",
        "15 de marzo de 2024 14:30",
        "Fri, 15 Mar 2024 14:30:00 +0530",
        "March 15th, 2024 at 2:30 p.m.",
        "Fri Mar 15 14:30:00 2024",
        "15MAR2024 14:30",
        "2024年3月15日 14:30",
        "2024-03-15T14:30:00.000Z",
        "14:30 15/03/2024",
        "2024. 03. 15. 오후 02:30",
        "2024/3/15 下午 2:30",
        "2024-03-15 PM 2:30",
        "2024年3月15日(金) 午後2時30分",
        "Fri Mar 15 2024 14:30:00 GMT+0700 (Novosibirsk Standard Time)",
        "Mar 15, 2024 2:30:00 PM PDT",
        "mar. 15 mars 2024 14:30",
        "15.03.2024 14.30",
        "15 Mar '24 @ 14:30 US/Eastern",
        "20240315T143000",
        "15-MAR-24 02.30.00 PM",
        "15MAR2024:14:30:00",
        "2024-03-15-14.30.00.000000",
        202403151430,
        45366.604166667,
        "45366,604166667",
        1710513000,
        "1710513000000",
        1710513000 * 10**9,
    ],
)
def test_each_timestamp_format_gives_the_same_time(cell):
    assert read_with_times(cell, None).times.to_list() == [TIMESTAMP, None]


def test_field_order_is_inferred_from_the_whole_column():
    assert read_with_times(*["01/02/2024"] * 999, "13/02/2024").times[0].month == 2
    assert read_with_times(*["01/02/2024"] * 999, "02/13/2024").times[0].month == 1
    assert read_with_times("24-01-02", "24-01-30", "24-02-14").times[0] == dt.datetime(2024, 1, 2)
    assert read_with_times("24-Jan-02", "24-Jan-30", "24-Feb-14").times[0] == dt.datetime(
        2024, 1, 2
    )
    assert read_with_times("24/01/03", "24/01/04").times[0] == dt.datetime(2024, 1, 3)


def test_ambiguous_field_order_raises_unless_given():
    with pytest.raises(
        bk.InputError, match=r'"01/02/2024".*day_first=True.*day_first=False'
    ) as error:
        read_with_times("01/02/2024", "03/03/2024")
    assert error.value.code == ErrorCode.AMBIGUOUS_DATE_ORDER
    assert [
        read_with_times("01/02/2024", day_first=first).times[0].month for first in (True, False)
    ] == [2, 1]


def test_ambiguous_inferred_time_raises_on_access(write_file):
    baskets = bk.read_baskets(
        write_file("order,date,item\n1,1/2/24,tea\n1,1/2/24,jam\n2,1/3/24,tea\n")
    )
    (warning,) = baskets.summary.warnings
    assert (len(baskets), set(warning.options)) == (2, {"day_first"})
    with pytest.raises(bk.InputError) as error:
        baskets[:1].between("2024-01-01", None)
    assert "day_first" in error.value.options


def test_inconsistent_field_orders_raise_and_name_both_dates():
    with pytest.raises(bk.InputError, match=r'"13/01/2024".*"01/13/2024"') as error:
        read_with_times("13/01/2024", "01/13/2024")
    assert (error.value.code, error.value.options) == (ErrorCode.INVALID_TIME, [])


@pytest.mark.parametrize(
    "times",
    [
        ("2024-01-01", "soon"),
        ("2024-02-30",),
        (7.5,),
        ("2024-01-01 25:61",),
        ("2024-01-01 13:30 AM",),
        ("2024-01-01 3:30 evening",),
        ("2024-01-01 3:30 (evening)",),
        ("31/01/2024 09:00-10:00",),
        ("2024-01-31 09:00:00+99:99",),
        ("17 Novosibirsk 2024",),
        ("before 2024-01-17",),
        (20240131, 20240130, 2024013),
    ],
)
def test_invalid_time_raises_and_suggests_declaring_it_missing(times):
    with pytest.raises(bk.InputError) as error:
        read_with_times(*times)
    assert error.value.code == ErrorCode.INVALID_TIME
    assert f'missing="{times[-1]}"' in str(error.value)


def test_one_zone_keeps_local_time_and_several_convert_to_utc():
    winter, summer = "2024-01-31 23:30:00 -0500", "2024-07-01 10:00:00 -0400"
    same_zone = read_with_times(winter, summer)
    assert [len(same_zone.between(None, end)) for end in ("2024-02-01", "2024-02-01T00:00Z")] == [
        1,
        0,
    ]
    assert read_with_times(winter, "2024-02-01 09:00 +09:00").times.dt.hour().to_list() == [4, 0]


@pytest.mark.parametrize(
    "clock",
    ["14:30", "14.30", "14h30", "2:30:00 PM", dt.time(14, 30), 14.5 / 24, "1899-12-31 14:30:00"],
)
def test_time_of_day_column_is_added_to_the_date(clock):
    lines = pl.DataFrame({"o": [1], "i": "tea", "d": TIMESTAMP.date(), "c": [clock]})
    assert bk.read_baskets(lines, basket="o", item="i", time=["d", "c"]).times[0] == TIMESTAMP


def test_day_first_applies_to_dotted_dates():
    months = [
        read_with_times("03.04.2024", day_first=order).times[0].month
        for order in (None, True, False)
    ]
    assert months == [4, 4, 3]


def test_clock_column_of_a_1904_workbook_is_inferred(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["order", "date", "time", "item"])
    for order in range(6):
        book.active.append([order // 2, TIMESTAMP.date(), TIMESTAMP.time(), f"item {order % 3}"])
    book.save(tmp_path / "orders.xlsx")
    baskets = bk.read_baskets(tmp_path / "orders.xlsx", basket="order", item="item")
    assert baskets.times.to_list() == [TIMESTAMP] * 3


def test_locales_agree_on_every_month_name():
    for first, second in combinations([load_calendar_names(name).months for name in LOCALES], 2):
        assert all(first[name] == second[name] for name in first.keys() & second.keys())


def generate_times(rng):
    """Return times from a day to two years apart, to the minute."""
    start = dt.datetime(rng.randint(2015, 2026), 1, 1)
    start += dt.timedelta(days=rng.randrange(365))
    minutes = range(1440 * rng.choice([1, 10, 60, 700]))
    offsets = rng.sample(minutes, rng.choice([1, 3, 20]))
    return [start + dt.timedelta(minutes=offset) for offset in offsets]


SUPPORTED_LOCALES = (
    "en_US en_GB en_AU en_CA en_IN de_DE fr_FR es_ES es_MX it_IT pt_BR nl_NL sv_SE da_DK nb_NO fi_FI "
    "pl_PL cs_CZ ru_RU tr_TR id_ID hu_HU ro_RO ja_JP zh_CN ko_KR"
)
OTHER_LOCALES = "fr_CA zh_TW zh_HK th_TH vi_VN el_GR he_IL ar_EG hi_IN ms_MY hr_HR lt_LT fa_IR"


@pytest.mark.parametrize("locale", f"{SUPPORTED_LOCALES} {OTHER_LOCALES}".split())
def test_localized_times_round_trip_or_raise(locale):
    rng, read_count = random.Random(locale), 0
    for style in ["short", "medium", "long", "full"] * 4:
        expected = generate_times(rng)
        cells = [format_datetime(time, style, locale=locale) for time in expected]
        try:
            assert read_with_times(*cells).times.to_list() == expected, cells
        except bk.InputError:
            continue
        read_count += 1
    assert read_count >= 4 or locale in OTHER_LOCALES


@pytest.mark.parametrize(
    "time_format",
    [
        "%m/%d/%Y %I:%M:%S %p",  # Excel
        "%m/%d/%y %H:%M",
        "%d/%m/%Y %H:%M",
        "%d-%b-%y %H:%M",
        "%A, %B %d, %Y %I:%M %p",
        "%Y-%m-%d %H:%M:%S+00",  # PostgreSQL
        "%a %b %d %H:%M:%S %Y PST",
        "%b %d %Y %I:%M:%S:000%p",  # SQL Server
        "%Y-%m-%d %H:%M:%S.0000000 +01:00",
        "%d-%b-%y %I.%M.%S.000000000 %p",  # Oracle
        "%Y-%m-%d-%H.%M.%S.000000",  # Db2
        "%Y-%m-%d %H:%M:%S UTC",  # BigQuery
        "%d%b%Y:%H:%M:%S",  # SAS
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
    ],
)
def test_excel_and_sql_times_round_trip_unless_the_day_order_is_ambiguous(time_format):
    rng = random.Random(time_format)
    for _ in range(8):
        expected = generate_times(rng)
        try:
            times = read_with_times(*(time.strftime(time_format) for time in expected)).times
        except bk.InputError as error:
            assert error.code == ErrorCode.AMBIGUOUS_DATE_ORDER
            assert "day_first" in error.options
            assert max(time.day for time in expected) <= 12
        else:
            assert times.to_list() == expected
