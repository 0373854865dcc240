"""The learner and its ensembles as scikit-learn estimators."""
