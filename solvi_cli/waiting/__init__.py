"""Threads, event loops, deadlines and cancellation. Whatever waits does it through here."""
