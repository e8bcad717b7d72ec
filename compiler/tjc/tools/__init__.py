"""Tools beside the compiler: the reference pages, and the examples' modules."""
