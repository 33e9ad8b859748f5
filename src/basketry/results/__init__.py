"""The result classes of the public API. They adapt the engines' arrays to the output layer."""
