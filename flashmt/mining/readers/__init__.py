"""Readers of books, web pages, subtitles and the look-ups of e-readers."""
