"""Asking models: the client, its retries, the reply cache and the budget."""
