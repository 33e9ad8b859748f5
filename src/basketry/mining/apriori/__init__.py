"""Level-wise Apriori: join, prune and count.

The method is that of Agrawal and Srikant, "Fast Algorithms for Mining Association Rules" (VLDB
1994).
"""
