"""Stratified significance tests: the CMH statistic, strata, design effects and multiple testing.

Terms used in this package and in `discovery`:

- The *first round* of tests controls for basket size. The *second round* also controls for
  customers, time and the `control` columns.
- A *contrast* is the hypothesis that, among the baskets that contain one itemset (the *base*),
  those that contain a superset (the *exposure*) more often contain an item (the *outcome*).
- An *event* is a basket that has the outcome.
- A *size class* is a size stratum, split by whether the basket has a customer.
- A basket's *size* counts neither categories, attributes nor lines that are not products.
- A *shifted size* is a basket's size minus the number of items under test. The shift is 0 unless
  `SizeStratification.excludes_tested_items`.
- A *cluster* is a set of dependent baskets: those of one customer, one day or one run of days.
- The *half deviance* of O observed and E expected events is O ln(O / E) - (O - E).
"""
