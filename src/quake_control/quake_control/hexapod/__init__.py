"""The Stewart-Gough platform: its mechanics, estimator, laws and limits."""
