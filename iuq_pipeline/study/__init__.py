"""The study file: its schema, a module a table, and its loader."""
