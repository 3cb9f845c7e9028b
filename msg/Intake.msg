# What has come to the registration node since it started. The survey puts it into the results.

uint64 received
# Of those RGB frames, how many could not be read.
uint64 unreadable

# Why frames of either camera were left out, and how often for each cause.
string[] skipped_causes
uint64[] skipped_counts
# What was worked around, such as a camera_info that cannot be right.
string[] notes
