"""Made-up machines, a few of which fail."""

import numpy as np
import pandas as pd


def machines(rows=1500, seed=0, *, cured=False, unknown=0.0):
    """They fail when hot, or when worn and of type L. `cured` takes the first cause away.

    The default rows hold no evidence between `heat > 89.8` and `heat > 90`, and the first is found.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "heat": rng.uniform(0, 100, rows).round(1),
            "wear": rng.integers(200, size=rows),
            "type": rng.choice(["H", "L", "M", "O'X"], rows),
        }
    )
    fails = (frame.heat > 90) & (not cured) | (frame.wear > 150) & (frame.type == "L")
    frame = frame.mask(rng.random(frame.shape) < unknown)
    return frame.assign(state=np.where(fails ^ (frame.index % 50 == 3), "failed", "ok"))
