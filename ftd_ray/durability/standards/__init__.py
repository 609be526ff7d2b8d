"""Test standards as data: one small TOML file each, and a laboratory's own in the same form."""
