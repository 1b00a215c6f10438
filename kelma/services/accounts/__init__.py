"""Users, tokens, roles and sign-in."""
