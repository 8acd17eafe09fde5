"""What the subjects did, before any model."""
