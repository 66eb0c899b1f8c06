"""The data model: entries, series, runs and histories, and the names that they are filed under."""
