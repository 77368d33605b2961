"""What can I rely on?"""
