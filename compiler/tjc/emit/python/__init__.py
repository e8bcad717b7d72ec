"""The standard-library engine: a flow is a plain loop."""
