"""Carrying out a plan: sampling each job, and saving it."""
