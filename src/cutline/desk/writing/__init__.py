"""Writing an approved caption into its photo, and taking it out again."""
