"""The scikit-learn estimators that the package exports."""
