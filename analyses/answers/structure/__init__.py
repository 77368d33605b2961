"""Is there a trajectory?"""
