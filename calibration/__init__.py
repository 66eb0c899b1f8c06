"""Taking measurements: declare a `kernel`, and `calibrate` it."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use: a worker must fork before NumPy starts any thread.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
