"""The app's pages and forms, a module for each task."""
