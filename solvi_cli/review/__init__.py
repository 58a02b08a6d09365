"""What people say of decisions, and what follows from it.

- One question of one decision, and what a person said of it: item, corrections, recording.
- Which items wait, and handing them out: queue, inbox, worklist, table.
- Finding them in a large trace, by a SQLite file beside it: index, index_*, trace_set.
- What helps a reviewer to decide: options, proposals, query_rows, quotes, similar.
- Testing promises against their spot checks: monitor, watch, spot_checks, health, verdicts.
"""
