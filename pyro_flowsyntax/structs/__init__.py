"""Dynamic programs on tables of log scores. They know nothing of Pyro.

Shapes: B sentences, T positions and K tags. G is 1 for a table that the sentences share, or else
B, and P is 1 for one that the positions share, or else T. Each `*_cpu` module holds the compiled
kernels of the module of the same name. `tree_algorithms` chooses among the algorithms over trees.
`structure` is the interface through which a posterior calls any of them.
"""
