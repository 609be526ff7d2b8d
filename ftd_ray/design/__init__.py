"""Which mix to make, how mixes compare, and which to test next. Nothing here needs Ray."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
