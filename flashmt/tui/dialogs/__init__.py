"""Modal dialogs, which open over a screen."""
