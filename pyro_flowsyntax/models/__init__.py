"""The Pyro models: any prior over structures, with any emission. `story` is the place to start."""
