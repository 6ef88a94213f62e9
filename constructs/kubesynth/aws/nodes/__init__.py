"""The managed node groups, and which pods go on them."""
