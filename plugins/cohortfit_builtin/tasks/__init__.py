"""One package a task, each with its models. `rules` holds the learning rules that they share."""
