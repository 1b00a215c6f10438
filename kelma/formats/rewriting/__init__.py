"""Write a file of posts back with its texts corrected."""
