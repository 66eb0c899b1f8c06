"""Results for programs: JSON and CSV, in base units and unrounded."""
