"""Results for people: plain text and Markdown."""
