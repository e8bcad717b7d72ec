"""The `tjc` command."""
