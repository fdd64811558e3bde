"""Import of note bundles into a collection, and export from it."""
