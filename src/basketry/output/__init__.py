"""Writers for files, terminals and figures. They take frames and settings, and run no analysis.

A *page* of a `Document` is a frame of consecutive rows. Its `subject` is the kind of row, such as
"itemsets" or "rules". *Discoveries* are the rules of `discover_rules`, and *differences* are the
rows of `compare_groups`. A parameter `unit` is the noun for one basket: "basket", "text" or "row".
"""
