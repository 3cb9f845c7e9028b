"""The model file, and the back ends that run it on frames of any size."""
