"""What plugins declare: pydantic schemas for the five plugin kinds and their parts."""
