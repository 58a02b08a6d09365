"""Search: every candidate of a space goes through the checks, and the best accepted one wins."""
