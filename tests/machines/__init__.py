"""Machines of NixOS's own tests as native pods, before a real API server."""
