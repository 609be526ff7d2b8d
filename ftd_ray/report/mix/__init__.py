"""What is drawn for a designed mix."""
