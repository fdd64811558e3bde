"""Readers and a writer for Anki packages and collections."""
