"""The least-squares problem of a clip, its solution and its error bars."""
