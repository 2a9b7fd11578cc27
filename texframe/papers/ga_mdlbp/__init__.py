"""Doshi and Schaefer: MD-LBP with genetic feature selection."""
