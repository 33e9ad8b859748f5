"""The steps that the public functions share, from option validation to the result's context."""
