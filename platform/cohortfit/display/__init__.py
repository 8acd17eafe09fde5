"""Results as words, tables and figures, for the terminal and the report alike."""
