"""Readers of scans and video. Their libraries are in the extra ``volumes``, and are imported only to read a file."""
