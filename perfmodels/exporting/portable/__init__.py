"""A predictor as plain data, which JSON holds and which generated Python and C evaluate."""
