"""What `cohort evaluate` and `cohort status` show."""
