"""Sentences, their files, their vectors and their scores. Imports no torch."""
