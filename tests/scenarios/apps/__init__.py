"""What the suites of the applications share."""
