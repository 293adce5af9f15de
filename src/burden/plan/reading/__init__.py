"""What a Markdown plan states, as a context and a plan. Nothing is invented."""
