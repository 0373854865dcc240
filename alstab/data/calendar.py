"""The day, week, month, quarter or year that a time lies in."""

import numpy as np
import pandas as pd

from alstab.arrays import Array

_PERIOD_NAMES = {
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q",
    "year": "%Y",
}


def period_names(days: Array, every: str) -> Array:
    """Name the day, ISO week, month, quarter or year that each time lies in.

    `days` is (rows,) of days since 1970. The result is (rows,) of texts that sort in order of time.
    """
    distinct, places = np.unique(np.floor(days.round(9)), return_inverse=True)
    dates = pd.DatetimeIndex(distinct.astype("M8[D]"))
    names = dates.strftime(_PERIOD_NAMES[every])
    if every == "quarter":
        names += dates.quarter.astype(str)
    named: Array = names.to_numpy(object)[places]
    return named
