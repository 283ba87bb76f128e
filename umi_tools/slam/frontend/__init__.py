"""Features in images: choosing, following and describing them."""
