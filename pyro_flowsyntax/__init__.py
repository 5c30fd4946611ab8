"""Learn tags and dependency trees without labels, with invertible projections in Pyro."""

__version__ = "0.1.0"
