"""From sentences to a trained tagger or parser: vectors, a start, then SVI."""
