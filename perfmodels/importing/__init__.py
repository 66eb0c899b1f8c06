"""From other tools' files to runs in the store. `perfmodels.formats.readers` knows the formats."""
