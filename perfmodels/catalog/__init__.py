"""Where histories are."""
