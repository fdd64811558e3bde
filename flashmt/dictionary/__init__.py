"""Bilingual dictionaries: reading, indexing and downloading them, lookup, and notes from their entries."""
