"""The ways in which translated Java differs on purpose, for the report."""

NULL = "Where Java would throw a NullPointerException, an expression gives None."
OVERFLOW = "Whole numbers have 64 bits, and never wrap around as Java's do."
INFINITY = "What gives Infinity or NaN in Java, such as a division by 0.0, is an error."
IDENTITY = "`==` compares texts and other objects by value; Java compared identity."
LENIENT = "A date that is impossible, or has text after it, is an error; Java took it."
