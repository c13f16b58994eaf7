"""Scenarios that drive a real Kubernetes through kubectl. See docs/testing.md."""
