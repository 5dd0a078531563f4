"""A user's workspace: making it, and reading its registry and lineage."""
