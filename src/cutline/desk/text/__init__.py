"""The names, titles and people of English news text, for drafts and checks alike."""
