"""Does the user's own analysis hold?"""
