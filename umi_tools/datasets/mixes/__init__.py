"""One dataset from sources that differ in arms, cameras and streams."""
