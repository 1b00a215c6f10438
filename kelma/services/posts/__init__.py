"""Accept, import, edit and delete posts."""
