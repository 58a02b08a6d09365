"""The values that users and traces exchange."""
