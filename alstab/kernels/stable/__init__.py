"""The stable, anchored and risk trees. docs/stable-trees.md gives the method.

`grower` is the entry point. It has `builder` grow and prune a tree, whose tests come from `search`.
Then it may have `anchoring` update an old tree, and `budget` cut a risk tree further.
"""
