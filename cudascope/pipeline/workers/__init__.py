"""Worker processes, for indexing and for analysis."""
