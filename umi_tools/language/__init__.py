"""Words for what is being done: from a sheet, from the operator's speech, or from pictures."""
