"""Fit weighted item-to-item rules, and rank items for carts. docs/recommending.md gives the method.

A cart alone is scored by the rules (`scoring`). With a customer history, ranking has two stages:
candidate generation (`candidates`), then a learned reranker (`reranker`).

Terms used in this package:

- A *cart* is a basket to suggest items for. It is empty when the next basket is predicted.
- A *touched item* has an entry in `ScoringScratch.touched_items` for the current cart.
- A *tracked item* is one of the cart's customer's items, or a best seller.
- A *fallback item* is a popular item that pads a list of too few scored items.
- A *dense item* is one of the `MAX_DENSE_ITEMS` most popular, for which all pairs are counted.
"""
