from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from kinesica import InputError, PedestrianGP
from kinesica.crowd.model.conversion import as_seconds

SECONDS = np.array([0.0, 0.5, 0.75, 1.25, 1.5, 2.0, 2.25, 2.75])
NOON = pd.Timestamp("2024-03-31 12:00:00")
# Berlin's clocks go forward a second after this.
BEFORE_SUMMER = pd.Timestamp("2024-03-31 00:59:59", tz=UTC).tz_convert("Europe/Berlin")
FORMS = {
    "timedelta64[ms]": lambda s: pd.to_timedelta(s, "s").to_numpy("m8[ms]"),
    "datetime64[ns]": lambda s: (NOON + pd.to_timedelta(s, "s")).to_numpy("M8[ns]"),
    "list of datetime64": lambda s: list((NOON + pd.to_timedelta(s, "s")).to_numpy()),
    "TimedeltaIndex": lambda s: pd.to_timedelta(s, "s"),
    "Series with a zone": lambda s: pd.Series(BEFORE_SUMMER + pd.to_timedelta(s, "s")),
    "timedelta": lambda s: [timedelta(seconds=value) for value in s],
    "datetime": lambda s: [NOON.to_pydatetime() + timedelta(seconds=value) for value in s],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_time_gives_the_forecast_that_seconds_give(shipped, crowd, form):
    goals, waits = crowd[:, -1] + 2, np.arange(1.0, 7)
    origin = SECONDS[-1] if as_seconds(form(SECONDS), "times")[1] else 0.0
    for model in shipped, PedestrianGP():
        plain = model.forecast(crowd, 0.25, times=SECONDS - origin, goals=goals, goal_times=waits)
        dt, arrivals = timedelta(milliseconds=250), form(waits + origin)
        timed = model.forecast(crowd, dt, times=form(SECONDS), goals=goals, goal_times=arrivals)
        np.testing.assert_allclose(timed.path, plain.path, atol=1e-5)


def test_time_zones_and_gaps():
    east = timezone(timedelta(hours=2))
    times = [datetime(1970, 1, 1, 2, 0, 5, tzinfo=east), pd.NaT, np.datetime64(7, "s"), None]
    np.testing.assert_array_equal(as_seconds(times, "times")[0], [5, np.nan, 7, np.nan])


def test_milliseconds_since_1970_are_not_taken_for_seconds(shipped, crowd):
    with pytest.raises(InputError, match="times is too large for seconds"):
        shipped.forecast(crowd, times=1.7e12 + 1000 * SECONDS)


def test_datetimes_are_never_read_as_numbers(shipped):
    with pytest.raises(InputError, match="not mixed"):
        as_seconds([NOON, 3.0], "times")
    with pytest.raises(InputError, match="array of numbers"):
        shipped.forecast(np.zeros((1, 8, 2), "M8[s]"))
