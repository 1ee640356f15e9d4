"""Rows with their outcomes, weights and groups, and the ways to rank and resample them."""
