"""Which stages turn sentences into a trained tagger or parser. `presets` is the place to start."""
