"""One self-contained HTML page for many symbols."""
