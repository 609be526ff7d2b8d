"""Bytes to plain columns of cells, and back. Knows file formats, not concrete."""
