"""Items as products: which are non-products, stopped, or variants of one product, and their revenue.

A *non-product* is an order line such as postage or a fee. *Variants* are the colours,
sizes or designs of one product, and a *range* is the set of them.
"""
