"""The public functions. They validate options, call the lower layers, and wrap the results."""
