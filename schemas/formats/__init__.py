"""Readers that turn shops' own files and vendors' events into native events."""
