"""Running existing pytest-benchmark, pytest-codspeed and asv suites on two versions in turns."""
