"""What a spec may say, as pydantic models: one module for each section."""
