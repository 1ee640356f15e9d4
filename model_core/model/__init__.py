"""What is stored: a model, its inputs, outcome and terms, and the evidence behind it."""
