"""From images to feature vectors."""
