"""Do a skill's references lead to its files, and does something lead to every file?"""
