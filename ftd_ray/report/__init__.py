"""Documents for people: the report of a study, of a laboratory test, and of a mix."""
