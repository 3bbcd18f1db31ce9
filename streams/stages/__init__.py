"""The pipeline's logic: records and state in, changed state and outputs out."""
