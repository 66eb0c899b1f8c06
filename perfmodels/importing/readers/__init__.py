"""The readers of other tools' outputs. `perfmodels.importing.reader` says what one is, and `registry` lists them."""
