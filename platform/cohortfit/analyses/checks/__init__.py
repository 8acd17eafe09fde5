"""Is a fitted model any good? Checks of what it generates and predicts."""
