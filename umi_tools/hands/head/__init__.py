"""The camera that films the hands: its lens, its path and which way is up."""
