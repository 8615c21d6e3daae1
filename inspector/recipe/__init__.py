"""Teaching, saving and loading recipes."""
