"""The folder of run files: their names, their format, and how revisions follow from them."""
