"""Dynamic programs on tables of log scores. They know nothing of Pyro.

Shapes: B sentences, T positions and K tags. G is 1 for a table that the sentences share, or else
B, and P is 1 for one that the positions share, or else T. Each `*_cpu` module is a compiled twin
of the torch module of the same name.
"""
