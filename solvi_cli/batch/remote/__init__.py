"""Rows decided elsewhere: in other processes, or on a Dask cluster."""
