"""Standard wire formats: FHIR, and the Open Inference Protocol."""
