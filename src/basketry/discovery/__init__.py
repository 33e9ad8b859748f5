"""Analyses that report only significant rules and differences. docs/method.md describes the method.

A *pattern* is a rule or an itemset under test. A *family* is a set of rules that describe one
association, and its *leader* is the rule that represents it. The docstring of `basketry.statistics`
defines the statistical terms.
"""
