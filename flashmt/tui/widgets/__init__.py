"""Widgets that the screens and dialogs share."""
