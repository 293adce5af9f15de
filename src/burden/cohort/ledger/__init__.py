"""Step 4: check receipts, and keep them in a hash chain (`record`, `mend`)."""
