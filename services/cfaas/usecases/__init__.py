"""What the service does, without Ray or HTTP."""
