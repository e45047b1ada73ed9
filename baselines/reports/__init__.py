"""Self-contained HTML reports, with their figures and statistics."""
