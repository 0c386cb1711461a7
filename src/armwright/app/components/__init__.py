"""The components that the pages share."""
