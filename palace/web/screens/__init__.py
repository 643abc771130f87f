"""A module for each screen. Each function takes a `Visit` and gives its response."""
