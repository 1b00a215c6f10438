"""Post classifiers, trained on the user's own labels."""
