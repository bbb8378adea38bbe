"""What to ask a reviewer, where the answers belong, and what to warn of."""
