"""A regular package, so that it takes precedence over a `tests` package that a dependency installs."""
