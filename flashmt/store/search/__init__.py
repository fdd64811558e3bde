"""Card search in the query language of docs/search.md. Start reading at `query.py`."""
