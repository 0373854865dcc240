"""Which rows a model flags: as many as a budget allows, or those where that is cheaper."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from alstab.data.columns.values import usual_positive
from alstab.errors import AlstabError
from alstab.models.kept import Kept
from alstab.shares import share, told_apart

KEYS = ("budget", "miss_cost")
_ROUNDING = 1e-9


def checked_decision(budget: Any, miss_cost: Any) -> dict[str, float]:
    """As a model's settings hold it."""
    if budget is not None and miss_cost is not None:
        raise AlstabError(
            "--budget and --miss-cost each decide which rows are flagged. Pass --budget if you "
            "can look at only so many, and --miss-cost if you know what a miss costs."
        )
    if budget is not None:
        text = str(budget).strip()
        with suppress(ValueError):
            if 0 < (part := float(text.removesuffix("%")) / (100 if "%" in text else 1)) < 1:
                return {"budget": part}
        raise AlstabError(f"--budget is a share of the rows, such as 5% or 0.05, and not {text!r}.")
    if miss_cost is None:
        return {}
    with suppress(TypeError, ValueError):
        if 0 < float(miss_cost) < np.inf:
            return {"miss_cost": float(miss_cost)}
    raise AlstabError(f"--miss-cost is a number above 0, such as 20, and not {miss_cost!r}.")


def require_sure_positive(
    target: str, sizes: dict[str, int], positive: str | None, cure: str
) -> None:
    """For a positive class that no flag named. The wrong one would flag the safest rows."""
    usual, is_in_doubt = usual_positive(sizes)
    if is_in_doubt or usual != positive:
        total = sum(sizes.values())
        shares = " and ".join(f"{name!r} in {share(size / total)}" for name, size in sizes.items())
        flags = " or ".join(f"--positive {name!r}" for name in sizes)
        raise AlstabError(
            f"It is not clear which rows to flag: {target!r} is {shares} of the rows. "
            f"{cure} {flags}."
        )


def require_two_classes(target: str, classes: tuple[str, ...]) -> None:
    if len(classes) > 2:
        raise AlstabError(
            f"A risk is of one class against the rest, and {target!r} has {len(classes):,} classes."
            f" Fit with --positive CLASS, such as --positive {classes[-1]!r}."
        )


def decided(
    kept: Kept, tables: Mapping[str, pa.Table], settings: Mapping[str, Any]
) -> tuple[Kept, dict[str, pa.Table]]:
    """A version and its stored tables, under the decision in its settings, if there is one."""
    regions, trials = tables["regions"], tables["trials"]
    own = regions.filter(regions["rule"].is_valid())
    if settings.keys() & KEYS:
        require_two_classes(kept.target.name, tuple(kept.tree.classes))
        risks, reaches = own["risk"].to_numpy(), own["reach"].to_numpy()
        kept = replace(kept, cutoff=_cutoff(risks, reaches, settings))
        trials = _flagged(trials, kept, reaches[risks >= kept.cutoff].max(initial=-1))
    by_rule = dict(zip(kept.rules.tolist(), kept.decided.tolist(), strict=True))
    classes = pa.array(map(by_rule.get, regions["rule"].to_pylist()), pa.int32())
    return kept, {"regions": _with(regions, decided=classes), "trials": trials}


def _cutoff(risks: Any, reaches: Any, settings: Mapping[str, Any]) -> float:
    """The least risk that is flagged."""
    if "miss_cost" in settings:
        return float(1 / (1 + settings["miss_cost"]) + _ROUNDING)
    if (fits := (reaches > 0) & (reaches <= settings["budget"] + _ROUNDING)).any():
        return float(risks[fits].min())
    if len(risks) == 1:
        raise AlstabError(
            "No column tells risky rows from others, so no rule fits the budget. More rows or "
            "more telling columns may help. To see the figures, leave out --budget."
        )
    budget, least = told_apart(settings["budget"], reaches[reaches > 0].min())
    raise AlstabError(
        f"No rule fits a budget of {budget}: the riskiest holds {least} of the rows. Pass --budget "
        f"{np.ceil(1000 * reaches[reaches > 0].min()) / 10:g}% or more, or use --miss-cost."
    )


def _flagged(trials: pa.Table, kept: Kept, reach: float) -> pa.Table:
    """Each twin flags that share of its own rows."""
    places = trials["place"].to_numpy()
    codes = np.where(places <= reach, kept.values.positive or 0, 1 - (kept.values.positive or 0))
    predicted = pa.array(kept.tree.classes).take(pa.array(codes, mask=np.isnan(places)))
    is_same = predicted.to_numpy(zero_copy_only=False) == trials["predicted"].to_numpy()
    rows, hits = trials["leaf_rows"].to_numpy(), trials["leaf_hits"].to_numpy()
    return _with(
        trials, predicted=predicted, leaf_hits=pa.array(np.where(is_same, hits, rows - hits))
    )


def _with(table: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table({name: table[name] for name in table.column_names} | columns)
