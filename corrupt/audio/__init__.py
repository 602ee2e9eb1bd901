"""Reading, writing, levels and filters."""
