"""`tjc test`: checks test blocks, builds a job for each, runs it and judges the run."""
