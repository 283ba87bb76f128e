"""What people say of episodes, and which episodes go into a dataset."""
