"""Which model does a group use?"""
