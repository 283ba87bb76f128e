"""The page on which a person watches demonstrations and decides on them."""
