"""The Open Inference Protocol (v2), with its binary tensor extension."""
