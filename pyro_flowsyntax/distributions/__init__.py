"""Distributions over whole sentences, with the structure summed out, and their posteriors."""
