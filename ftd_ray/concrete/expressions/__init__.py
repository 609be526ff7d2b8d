"""The one small language of `--define`, `--require` and the standards' files.

`parser` reads a text, `terms` converts or refuses its units, and `tree` evaluates the result.
Nothing is ever passed to `eval`. What a name stands for is the business of `data/scope.py`.
"""
