"""Which mix will pass, how mixes compare, and which to test next."""
