"""The results of hyperfine."""
