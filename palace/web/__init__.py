"""The page: one more front over the service. `app.py` is where to start."""
