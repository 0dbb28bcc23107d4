"""The parallel decoder: its network, its targets and its loss."""
