"""Tabular input and output: CSV, TSV, typed word lists and spreadsheets."""
