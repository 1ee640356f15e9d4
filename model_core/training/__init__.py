"""From a dataset to a model with its evidence."""
