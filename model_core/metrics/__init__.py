"""Performance figures: pure functions of scores, outcomes and weights."""
