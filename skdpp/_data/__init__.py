"""Turn what users pass into checked arrays."""
