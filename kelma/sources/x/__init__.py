"""X's filtered stream, its rules, and compliance checks for deleted posts."""
