"""Decisions about each flow: its engine, its loops and the columns it carries."""
