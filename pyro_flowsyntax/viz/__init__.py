"""Pictures of a trained model.

- `plots/` has one file for each function of `pyro_flowsyntax.plots`, and their helpers.
- `report/` writes the HTML page of `flowsyntax report`.
- `summary.py` chooses the words and sentences that they, and the demo, show.
"""
