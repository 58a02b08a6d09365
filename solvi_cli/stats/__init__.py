"""Pure functions: intervals, stopping rules, splits, risk control, neighbours."""
