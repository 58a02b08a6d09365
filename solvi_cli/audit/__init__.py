"""What can be learned from a trace afterwards."""
