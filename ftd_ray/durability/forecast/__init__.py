"""The rest of a running test, as samples that the grading code judges."""
