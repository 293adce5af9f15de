"""From a preregistration and a ledger to PROMOTE or HOLD. `judge` is the way in."""
