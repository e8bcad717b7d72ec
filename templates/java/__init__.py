"""Java's library for imported Python code, which sees all of it as `lib/java.py`.

The files are joined, in the order of their names, so a top-level name is unique among
them and the runtime's, and no constant is computed from another file's. Python 3.9.
"""
