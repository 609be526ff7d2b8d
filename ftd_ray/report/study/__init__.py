"""A study's report: figures, tables and one HTML page, from a run folder alone."""
