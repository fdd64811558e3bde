"""Readers and writers for deck files and review logs. They convert to and from `NoteBundle`."""
