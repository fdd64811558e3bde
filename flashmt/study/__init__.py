"""The public API: the `Collection` and `Learner` facades over the feature packages."""
