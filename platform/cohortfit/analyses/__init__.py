"""Questions to ask of fits. Each is declared whole in one place, as a lab declares its own."""
