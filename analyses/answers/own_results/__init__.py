"""Where does the user's own result stand?"""
