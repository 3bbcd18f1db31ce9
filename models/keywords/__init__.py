"""Reading an item's audience from its words."""
