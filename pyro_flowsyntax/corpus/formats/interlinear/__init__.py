"""Interlinear texts, in which *tiers* hold a transcription, its glosses and its translations.

The readers of ELAN, FLEx and Toolbox each find the utterances, and `sentences` makes them CoNLL-U.
"""
