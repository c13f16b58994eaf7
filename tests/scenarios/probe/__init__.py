"""The nodes and programs that the suites deploy."""
