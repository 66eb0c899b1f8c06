"""Choosing sizes when the user gave none. `searching.choose_sizes` is the way in."""
