"""The one home of threads, the event loop and deadlines."""
