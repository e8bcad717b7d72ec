"""Java's statements and classes, as Python.

`Expressions` adds variables, assignments and Python's own library to the translator of
expressions, and `Statements` gives lines of Python. blocks.py joins them to a component,
and classes.py to a class of routines. declarative.py finds blocks that need no Python.
"""
