"""Files, frames and collections in, Baskets out. This is the only layer that parses."""
