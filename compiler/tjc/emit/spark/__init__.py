"""The Spark engine: a flow as PySpark DataFrame code."""
