"""Works out each column's role and each row's mix in a sheet."""
