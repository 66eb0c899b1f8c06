"""From other tools' files to runs in the store. `perfmodels.importing.readers` knows the formats."""
