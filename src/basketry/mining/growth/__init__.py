"""Pattern growth: a depth-first search over conditional databases, in kernels.

Conditional databases are from Han, Pei and Yin, "Mining Frequent Patterns without Candidate
Generation" (SIGMOD 2000). Flat arrays replace their FP-tree.

Terms used in this package:

- A *candidate* is a frequent item that may still be added to the current itemset. It is extended
  only by the candidates before it, so each itemset is visited once.
- An *eliminated item* is a frequent item that may not be added, because it is excluded or another
  subtree covers it. It is kept only to test whether an itemset is closed or maximal.
- A *perfect extension* is an item in every basket of the current itemset. It cannot change a count,
  so it is removed from the search.
- A *record* is an itemset (its *base*) with its perfect extensions. `listing` expands records.
- A *key* is an itemset packed into integers that sort as the itemsets do. `packing` defines it.
- A *slot* locates an item in the representation of its frame: an occurrence list, a column or a bit.
- A *time slice* is one call of `SearchWorker.run`.
"""
