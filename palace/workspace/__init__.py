"""One process's hold on one palace: its catalog, model, index and locks."""
