"""One-class classifiers and their thresholds."""
