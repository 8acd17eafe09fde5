"""What plugins declare: pydantic schemas for each kind of plugin and their parts."""
