"""From feature vectors to a fitted model."""
