"""Learning from labels: corrections, a memory's cases, and the thresholds that carry a promise."""
