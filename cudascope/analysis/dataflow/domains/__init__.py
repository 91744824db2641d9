"""The abstract values and path conditions, and the operations on them."""
