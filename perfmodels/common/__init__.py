"""What every layer needs: text, units, files and warnings. It knows nothing of timings."""
