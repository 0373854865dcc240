"""What figures and the report call each statistic."""

from alstab.metrics import REGION_MEASURES, STATISTICS
from alstab.report.layout import Record, held_fixed, p_text, summary_name

COMPARISON = ("statistic", "measure", "epsilon")


def statistic_label(record: Record) -> str:
    """Such as `RunStab (regions, ε = 5)`."""
    name = record.get("metric") or STATISTICS[record["statistic"]].label
    if record["measure"] in REGION_MEASURES:
        return f"{name} ({record['measure'].replace('-', ' ')}s, ε = {record['epsilon']:g})"
    return f"{name} ({record['measure']})" if record["measure"] else name


def comparison_title(record: Record) -> str:
    """The statistic, and the learner or sampler that is held fixed."""
    is_unnamed = record["statistic"] == "score" and "metric" not in record
    subject = f"Study {record['study']}" if is_unnamed else statistic_label(record)
    return ", ".join(filter(None, [subject, held_fixed(record), summary_name(record)]))


def p_phrase(p_value: float) -> str:
    text = p_text(p_value)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def significant_of(verdict: Record) -> str:
    """How many of the results under this verdict's test are significant."""
    return f"{verdict['test_significant']} of {verdict['test_results']}"
