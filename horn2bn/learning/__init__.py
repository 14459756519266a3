"""A model and a table of cases -> its parameters, or its structure too."""
