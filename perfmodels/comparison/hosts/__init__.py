"""Machines against each other: which one stands apart?"""
