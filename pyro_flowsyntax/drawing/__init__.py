"""What the plots, the report, the demo and `Analyses` draw with."""
