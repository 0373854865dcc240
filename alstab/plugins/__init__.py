"""Samplers, learners and classifiers: how one is named, loaded and told from another."""
