"""Object storage. A command works on a mirror: a bucket's small files, and stand-ins for its large ones.

docs/batch.md says what a user can rely on.
"""
