"""Frequent sequences, by PrefixSpan (Pei et al., 2001) with the closure checks of BIDE.

A *pattern* is a list of *tokens*. A token is `2 * code + 1` for an item that starts an event, and
`2 * code` for one that joins the event before it. An *entry* is one item of one event of the data.
An *occurrence* is an entry at which a match of a pattern ends.
"""
