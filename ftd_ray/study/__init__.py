"""Running a study on Ray. Nothing is imported here, so that small workers start at once."""
