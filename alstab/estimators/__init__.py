"""alstab's trees and ensembles as scikit-learn estimators."""
