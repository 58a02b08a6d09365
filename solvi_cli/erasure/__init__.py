"""Taking one person's data out of traces, and out of all that was kept from them."""
