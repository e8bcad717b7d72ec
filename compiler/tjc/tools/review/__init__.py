"""Shows checked jobs to a reader: graphs, explanations and the documentation site."""
