"""Machine teaching of noun gender: which endings take which article, and the examples that show it."""
