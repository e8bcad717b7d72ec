"""`tjc build`: a job as a zip that runs without tjc."""
