"""Search: every candidate of a space goes through the checks, and the best accepted one wins."""

from solvi_cli.loops.search.procedure import Search

__all__ = ["Search"]
