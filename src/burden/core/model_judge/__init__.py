"""What a model judge is asked, how its votes count, and how it is measured against people. All pure."""
