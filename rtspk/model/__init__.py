"""The model, its people, and the files that hold them."""
