"""The ways in which translated Java differs on purpose, for the report."""

NULL = "Where Java would throw a NullPointerException, the job goes on with None."
OVERFLOW = "Whole numbers have 64 bits, and never wrap around as Java's do."
INFINITY = "What gives Infinity or NaN in Java, such as a division by 0.0, is an error."
IDENTITY = "`==` compares texts and other objects by value; Java compared identity."
LENIENT = "An impossible date, such as 30 February, is an error; Java rolled it over."
FRACTION = "Over three digits after a second are its fraction; Java read milliseconds."
WEEKS = (
    "Weeks are counted as in the US, from Sunday; Java went by the machine's locale."
)
LOCALE = "Dates and numbers are spelt in English; Java went by the machine's locale."
SUMMER = "Hours are counted on a clock with no summer time; Java counted elapsed time."
INDEX = "A piece past the end of a `split` is None or empty; Java threw an exception."
BINARY = "In arithmetic, `new BigDecimal(0.1)` is 0.1; Java kept its 55 binary digits."
SAMPLES = "Random names and places come from other lists than Talend's."
STEP = "After Numeric.resetSequence a sequence goes up by 1, whatever its step was."
