"""What a design can find out: simulate from a known truth, fit, and count."""
