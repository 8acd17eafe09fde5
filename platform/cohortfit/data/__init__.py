"""From labs' files to a cohort."""
