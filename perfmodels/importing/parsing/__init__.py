"""What readers share: printed numbers, JSON objects, CSV headers and settings."""
