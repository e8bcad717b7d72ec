"""`tjc import`: a Talend project as .tdsl."""
