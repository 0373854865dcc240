"""How tables, figures and the report word a statistic, a study, a gain and a p-value."""

import re

from alstab.registry import REGION_MEASURES, STABILITIES, STATISTICS
from alstab.storage.sql import Record

# The columns that together say which statistic a score is of.
STATISTIC_KEY = ("statistic", "measure", "epsilon")

OVERLAP_EXPLAINED = (
    "Overlap is the share of their chosen rows that two runs have in common. It raises RunStab by "
    "itself, and a study run with --disjoint has none."
)

_SMALLEST_P = 0.0001
_SUMMARY_NAMES = {
    "weighted": "weighted mean of the curve",
    "final": "end of the curve",
    "area": "mean height of the curve",
}


def metric_name(name: str) -> str:
    """A statistic as a sentence spells it. The name of an imported metric stays as it is."""
    return STATISTICS[name].label if name in ("auc", "f1", *STABILITIES) else name


def statistic_name(record: Record) -> str:
    """A record's statistic as tables name it, such as `RunStab, ε = 5`."""
    measure = None if record["measure"] == "region" else record["measure"]
    epsilon = None if record["epsilon"] is None else f"ε = {record['epsilon']:g}"
    name = record.get("metric") or metric_name(record["statistic"])
    return ", ".join(filter(None, [name, measure, epsilon]))


def statistic_title(record: Record) -> str:
    """`statistic_name` at the start of a title."""
    name = statistic_name(record)
    return name if "metric" in record else name[0].upper() + name[1:]


def statistic_label(record: Record) -> str:
    """A record's statistic as figures name it, such as `RunStab (regions, ε = 5)`."""
    name = record.get("metric") or STATISTICS[record["statistic"]].label
    if record["measure"] in REGION_MEASURES:
        return f"{name} ({record['measure'].replace('-', ' ')}s, ε = {record['epsilon']:g})"
    return f"{name} ({record['measure']})" if record["measure"] else name


def learner_name(record: Record) -> str | None:
    """A record's learner, or its sampler if learners are ranked. A cv study has neither."""
    return None if record.get("criterion") == "none" else record.get("criterion")


def scope_name(record: Record) -> str:
    """Where a record comes from, such as `study active, dkm, end of the curve`."""
    return _with_learner_and_summary(f"study {record['study']}", record)


def comparison_title(record: Record) -> str:
    """The title of a figure that compares methods, such as `Error, dkm, end of the curve`."""
    is_unnamed = record["statistic"] == "score" and "metric" not in record
    subject = f"Study {record['study']}" if is_unnamed else statistic_label(record)
    return _with_learner_and_summary(subject, record)


def panel_name(record: Record, records: list[Record]) -> str:
    """What tells the panel of one record from those of the others, such as `dkm`."""
    keys = ("dataset", "criterion")
    varying = (key for key in keys if len({one.get(key) for one in records}) > 1)
    return ", ".join(record[key] or "" for key in varying)


def _with_learner_and_summary(subject: str, record: Record) -> str:
    summary = record.get("summary", "")
    parts = [subject, learner_name(record), _SUMMARY_NAMES.get(summary, summary)]
    return ", ".join(filter(None, parts))


def table_label(kind: str, record: Record, *more: str | None) -> str:
    """A LaTeX label that tells a table from the others, and stays the same as its study grows."""
    return " ".join(filter(None, [kind, record["study"], learner_name(record), *more]))


def alpha_text(alpha: float) -> str:
    return f"\N{GREEK SMALL LETTER ALPHA} = {alpha:g}"


def gain_text(difference: float) -> str:
    """A difference of scores, with its sign and about three digits."""
    size = abs(difference)
    if size and not 1e-4 <= size < 1e6:
        return f"{difference:+.1e}"
    return f"{difference:+.{4 if size < 1 else 2 if size < 100 else 0}f}" if size else "0"


def p_text(p_value: float) -> str:
    """A p-value in a table."""
    return f"<{_SMALLEST_P}" if p_value < _SMALLEST_P else f"{p_value:.4f}"


def p_phrase(p_value: float) -> str:
    """A p-value in a sentence."""
    return f"p < {_SMALLEST_P}" if p_value < _SMALLEST_P else f"p = {p_value:.4f}"


def significant_count(verdict: Record) -> str:
    """How many of the results under a verdict's test are significant, such as `2 of 4`."""
    return f"{verdict['test_significant']} of {verdict['test_results']}"


def unseen_rows(about: Record) -> str:
    """Say which rows the figures of a model, or of a study of one table, hold for."""
    group, time = about["group_column"], about["time_column"]
    if time:
        whose = f", of a known or a new {group}" if group else ""
        return f"rows with a later {time} than it saw{whose}"
    return f"the rows of a new {group}" if group else "rows that it never saw"


def outcome_text(model: Record) -> str:
    """Say which rows are a model's cases, such as `state = failed` or `delay > 60`.

    With no positive class, it is the name of the target.
    """
    if model["positive"] is None:
        return str(model["target"])
    cut = re.fullmatch(r"([<>]=?)(.+)", model["positive"])
    return " ".join([model["target"], *(cut.groups() if cut else ("=", model["positive"]))])
