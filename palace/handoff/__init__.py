"""Going on with a filed session, in its own agent or in another."""
