"""Support code for generated modules; the linker copies in what a module reaches.

It runs on Python 3.9, and all its files share one namespace once linked.
"""
