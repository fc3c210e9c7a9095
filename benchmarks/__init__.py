"""guardgen beside its peers. `python -m benchmarks [GROUP...]` prints the tables."""
