"""Corrupted clips as shards, and exports to other toolkits."""
