"""The stages, their state, and the two runtimes that drive them."""
