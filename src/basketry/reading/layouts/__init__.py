"""Stage 4: build baskets from encoded columns. Each layout has a module of its name."""
