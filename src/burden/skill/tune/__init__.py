"""`skill tune`: which description to offer, and the patch that holds it."""
