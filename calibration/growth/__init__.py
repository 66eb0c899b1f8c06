"""Checking that a kernel grows no faster than it may."""
