"""The stable, anchored and risk trees. docs/stable-trees.md gives the method.

`grower` is the entry point. It has `binning` turn numbers into bins, and `builder` grow, prune or
update a tree, whose tests come from `search`. `risk` uses that search with a pruning of its own.
"""
