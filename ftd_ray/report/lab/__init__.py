"""A laboratory's test report, as one HTML page or a Word document. It needs no run."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
