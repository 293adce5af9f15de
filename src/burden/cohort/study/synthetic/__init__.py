"""Made-up studies: one to learn with, and the red controls that check the judge."""
