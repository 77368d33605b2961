"""Which choice matters?"""
