"""Note types, templates and HTML, rendered as styled terminal text."""
