"""The hash-chained JSON Lines file of decisions: its records, writer and reader."""
