"""Running a study on Ray. Nothing is imported here, so that small actors start at once."""
