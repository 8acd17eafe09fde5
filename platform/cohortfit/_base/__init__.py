"""What every layer uses: errors, threads, progress, randomness and provenance."""
