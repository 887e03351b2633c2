"""Starting or joining Ray, and running long jobs as resumable chunks."""
