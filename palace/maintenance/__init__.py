"""Looking after a palace: status, doctor, repair and forgetting."""
