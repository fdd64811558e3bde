"""One reader for each dictionary format. `source.py` chooses among them."""
