"""The queries on an open connection, with their options as keywords."""

from alstab.warehouse import QUERIES

compare, ranks, rejections, scores, verdicts = (
    QUERIES[name].run for name in ("compare", "ranks", "rejections", "scores", "verdicts")
)
