"""The scores of finished projects."""
