"""What figures and the report call each statistic."""

from alstab.metrics import STATISTICS
from alstab.report.layout import Record, p_text

COMPARISON = ("statistic", "measure", "epsilon")


def statistic_label(record: Record) -> str:
    """Such as `RunStab (regions, ε = 5)`."""
    name = STATISTICS[record["statistic"]].label
    if record["measure"] == "region":
        return f"{name} (regions, ε = {record['epsilon']:g})"
    return f"{name} ({record['measure']})" if record["measure"] else name


def p_phrase(p_value: float) -> str:
    text = p_text(p_value)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"
