"""From a history to its models and their predictions."""
