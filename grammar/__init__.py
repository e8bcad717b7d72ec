"""The grammar of `.tdsl` files."""
