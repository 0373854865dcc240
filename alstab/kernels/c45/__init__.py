"""C4.5 Release 8.

`grower` is the entry point. It gets each node's test from `search`, or sooner from `two_class`,
and then calls `pruning`. All of them work in the arrays of `workspace`.
"""
