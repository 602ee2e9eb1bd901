"""Corpora as tables: layouts, formats and splits."""
