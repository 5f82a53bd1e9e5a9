"""Small linear classifiers, in NumPy."""
