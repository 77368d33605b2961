"""Does it hold across samples?"""
