"""Taggers and parsers: words in, analyses out, and the model file."""
