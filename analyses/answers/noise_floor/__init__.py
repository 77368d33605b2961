"""Would another pipeline agree, and would a new seed?"""
