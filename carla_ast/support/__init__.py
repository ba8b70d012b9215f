"""Plumbing that every room uses: whole files, compiled kernels, seeded noise, plug-ins and validated settings."""
