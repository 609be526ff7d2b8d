"""What curves prove under a standard, and the grades of a laboratory's readings."""
