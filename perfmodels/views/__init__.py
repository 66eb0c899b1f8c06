"""Results as text, tables and pictures. Nothing here prints."""
