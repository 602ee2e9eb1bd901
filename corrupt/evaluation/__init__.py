"""The grid: trials, scores, metrics and intervals."""
