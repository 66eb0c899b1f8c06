"""Timing a running program's real work."""
