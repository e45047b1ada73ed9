"""The counts and estimators behind the coordination game's metrics."""
