"""Asking again, with the reasons why a round was not accepted."""
