"""The input files of Extra-P."""
