"""Views of results and reports: terminal, JSON, CSV, HTML and JUnit."""
