"""Counterfactuals of whole distributions, on many paths of each row's noise.

It runs on the host, because the number of paths and of rows differs with every question.
"""
