"""The procedures that decide a row: ask once, re-ask, or search."""
