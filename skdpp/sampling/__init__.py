"""Draw diverse subsets at random, or choose one greedily."""
