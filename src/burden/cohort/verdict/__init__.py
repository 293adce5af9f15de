"""Step 5: from a preregistration and a ledger to PROMOTE or HOLD (`status`, `evaluate`). See `judge`."""
