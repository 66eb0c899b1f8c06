"""Timing two versions of a kernel in turns."""
