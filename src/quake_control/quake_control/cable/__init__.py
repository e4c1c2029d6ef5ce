"""The cable table: its mechanics, estimator, laws, limits and monitor."""
