"""Documents, tables and numbers, as people and spreadsheets save them."""
