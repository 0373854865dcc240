"""The command line. It parses and prints; `Warehouse` does the work."""

import atexit
import gc

# Imports make objects that last, and to look among them for garbage takes a tenth of a query.
gc.set_threshold(500_000)
atexit.register(gc.freeze)
