"""Network -> estimates with standard errors."""
