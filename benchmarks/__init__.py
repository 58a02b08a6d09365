"""Speed, as ratios from one run. `python -m benchmarks [NAME ...]` runs them."""
