"""`palace server`: a palace for each member of a team, and the service over HTTP."""
