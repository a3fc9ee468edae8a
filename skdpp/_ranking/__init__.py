"""Next-item scores: dense, as top-k lists, and as ranks of held-out items."""
