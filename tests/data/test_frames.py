import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError
from alstab.data.frames import encode_frame, recode_frame

nan = np.nan


def test_each_column_is_taken_at_its_type():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["high", None], ["low", "high"]),
            "word": ["NA", "10"],
            "mixed": pd.Series([2, None], dtype=object),
            "flag": [True, False],
            "count": pd.array([None, 3], dtype="Int64"),
            "day": pd.to_datetime(["1970-01-03", None]),
            7: [np.inf, nan],
        }
    )
    attributes, cells = encode_frame(frame)
    assert attributes == (
        ("size", ("low", "high")),
        ("word", ("10", "NA")),
        ("mixed", ("2",)),
        ("flag", ("False", "True")),
        ("count", None),
        ("day", None),
        ("7", None),
    )
    np.testing.assert_array_equal(
        cells, [[1, 1, 0, 1, nan, 2, np.inf], [nan, 0, nan, 0, 3, nan, nan]]
    )


def test_recoding_goes_by_position_and_value():
    attributes, _ = encode_frame(pd.DataFrame({"a": pd.Categorical([4, 2], [4, 2]), "b": [1, 2]}))
    later = pd.DataFrame({"x": [2.0, 5.0, nan, 4.0], "y": pd.Series([1, None, 3, 4], dtype=object)})
    np.testing.assert_array_equal(
        recode_frame(later, attributes), [[1, 1], [nan, nan], [nan, 3], [0, 4]]
    )
    with pytest.raises(AlstabError, match="Expected 2 columns"):
        recode_frame(later[["x"]], attributes)
    with pytest.raises(AlstabError, match="'b' should hold numbers"):
        recode_frame(later.assign(y="word"), attributes)
