"""From what the user asked for to a checked list of jobs."""
