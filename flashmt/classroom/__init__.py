"""Class hubs on PostgreSQL. schema.sql defines the tables and the access rules."""
