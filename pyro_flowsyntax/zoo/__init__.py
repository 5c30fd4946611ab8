"""The paper's rivals, built from public names alone. Each file is an example to copy.

A file's `PRESETS` are recipes, and its `ON_VECTORS` the same priors under a Gaussian or a flow. A
part's `settings` are the arguments that build it again, when a saved model is opened.
"""
