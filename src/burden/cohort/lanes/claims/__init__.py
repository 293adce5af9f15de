"""Part of step 3: what an agent said of its work, checked against what it did. Start at `joining.py`."""
