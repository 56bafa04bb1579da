"""A backup is a ZIP file that holds a SQLite database, whichever database it was taken from.

So an old one is brought up to date by the ordinary migrations, and can be loaded into either.
"""
