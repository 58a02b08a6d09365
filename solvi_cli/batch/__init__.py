"""Many rows: reading them, deciding them, recording and printing the results."""
