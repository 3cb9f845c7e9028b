"""Aligning thermal to RGB: one pair's homography, and what holds over many."""
