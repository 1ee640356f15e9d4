"""Values and columns that may not be what they seem. `review` runs the checks; `policy` decides."""
