"""Dynamic programs on tables of log scores. They know nothing of Pyro.

Shapes: B sentences, T positions, K tags, and G tables, where G is 1 (shared) or B.
Each `*_cpu` module is a compiled twin of the torch module of the same name.
"""
