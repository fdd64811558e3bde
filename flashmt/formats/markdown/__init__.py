"""Markdown decks: hashcards blocks, Obsidian and Logseq cards, tables and lists, in any combination."""
