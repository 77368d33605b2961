"""Which cells may be two in one droplet?"""
