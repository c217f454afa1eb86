"""The steps from an image to its files: read, describe, fit, label, score and write.

Each stands here once. The workflow adds caching to them, and `segment` adds containers.
"""
