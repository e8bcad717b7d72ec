"""Plans to Python text."""
