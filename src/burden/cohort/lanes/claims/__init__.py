"""What an agent said of its work, held against what it did."""
