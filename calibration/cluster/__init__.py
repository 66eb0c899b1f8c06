"""Calibrating every node of a job at once."""
