"""Learning classes from labelled pixels, checking the labels, and choosing where to ask next.

All of it works on arrays of features, (n, n_features), and reads no image.
"""
