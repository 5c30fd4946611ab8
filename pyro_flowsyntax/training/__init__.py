"""Fitting models. Code here sees tensors only: no words, no files and no gold labels."""
