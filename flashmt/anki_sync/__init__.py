"""Two-way sync with a local Anki profile."""
