"""The reliability app's pages, with their forms and filters."""
