"""Finding, opening and timing each kind of processor."""
