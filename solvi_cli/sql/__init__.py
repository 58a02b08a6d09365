"""Running model-written SQL, and comparing what it returns."""
