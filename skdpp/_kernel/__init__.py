"""The algebra of low-rank-plus-diagonal kernels."""
