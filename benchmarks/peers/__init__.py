"""The workloads of ours.py, in the fastest way that each peer documents."""
