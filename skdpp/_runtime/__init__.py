"""What every layer stands on: compilation, threads and stored state."""
