"""Values and columns that may not be what they seem. `policy` decides; the others only look."""
