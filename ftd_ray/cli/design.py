"""`ftd design`, `ftd whatif` and `ftd suggest`."""
