"""The SQLite database: schema, migrations, queries, backups and recovery.

SQLModel (`orm`) serves low-volume writes. Prepared SQL serves the answer transaction, bulk operations, and
every read on the path to the first card, where importing SQLModel would dominate the startup time.
"""
