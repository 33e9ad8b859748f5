"""Association rules: generation from itemsets, measures, conditions and redundancy.

A *side* is an antecedent or a consequent. A *split* is a candidate rule: an itemset divided into
two sides. It is *confident* if it reaches `min_confidence`.
"""
