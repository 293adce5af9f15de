"""`skill compare`: is the new version of a skill better than the old, worse, or no worse?"""
