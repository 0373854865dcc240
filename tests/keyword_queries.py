"""The queries on an open connection, with their options as keywords."""

from alstab.flags import flatten_options
from alstab.warehouse import QUERIES

compare, ranks, rejections, scores, verdicts = (
    flatten_options(QUERIES[name].run)
    for name in ("compare", "ranks", "rejections", "scores", "verdicts")
)
