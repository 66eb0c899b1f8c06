"""nvbench: its JSON, and the tables of its CSV and its screen output."""
