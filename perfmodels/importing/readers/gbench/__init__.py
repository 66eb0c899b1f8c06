"""The results of Google Benchmark."""
