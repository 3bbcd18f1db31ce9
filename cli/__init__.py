"""The aislewise command."""
