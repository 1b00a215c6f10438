"""Alembic runs this, on the connection that `kelma.db.migrate` provides."""

from alembic import context

from kelma.db.tables import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
