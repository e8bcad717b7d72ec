"""`tjc schema`: proposes a schema for a file or a table."""
