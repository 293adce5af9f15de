"""`plan import`: what a Spec Kit or Kiro folder states, as a context and a plan. Nothing is invented."""
