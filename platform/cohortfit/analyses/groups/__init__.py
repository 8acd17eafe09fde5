"""Questions about groups, sessions and classes of subjects."""
