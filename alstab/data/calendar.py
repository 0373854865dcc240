"""The day, week, month, quarter or year that a time lies in."""

import numpy as np
import pandas as pd

from alstab.arrays import Array

_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q", "year": "%Y"}


def period_names(days: Array, every: str) -> Array:
    """Names that sort in order of time. `days` are since 1970, and weeks are ISO's."""
    distinct, places = np.unique(np.floor(days.round(9)), return_inverse=True)
    dates = pd.DatetimeIndex(distinct.astype("M8[D]"))
    names = dates.strftime(_FORMATS[every])
    if every == "quarter":
        names += dates.quarter.astype(str)
    named: Array = names.to_numpy(object)[places]
    return named
