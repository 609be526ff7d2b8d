"""The next mixes to test, chosen by a Gaussian process from the results so far."""
