"""The stable, anchored and risk trees. docs/stable-trees.md gives the method.

`grower` is the entry point. It has `builder` grow and prune a tree, whose tests come from `search`,
and `revising` update an old one or fit one to a budget.
"""
