"""`cohort design`: how many units a study needs."""
