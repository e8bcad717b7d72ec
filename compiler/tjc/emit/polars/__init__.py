"""The Polars engine: a flow is a series of data frames."""
