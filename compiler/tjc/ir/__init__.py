"""The checked program: frozen, typed and resolved."""
