"""From a model and patients' values to checked, explained risks."""
