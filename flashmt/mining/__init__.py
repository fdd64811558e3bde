"""Mining: turning a text into one note for each of its words."""
