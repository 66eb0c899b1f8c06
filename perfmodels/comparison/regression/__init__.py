"""A revision against its baseline: has it become slower?"""
