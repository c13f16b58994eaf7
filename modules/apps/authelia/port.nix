# The port at which authelia listens.
9091
