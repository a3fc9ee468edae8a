"""The zonotope walk: its simplex, its steps and its diagnostics."""
