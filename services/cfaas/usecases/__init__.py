"""What each request does, without Ray or HTTP."""
