# What one RGB frame shows of the surface. The header is that frame's.
std_msgs/Header header

# A grid of equal cells over the whole frame, row by row. A mask says nothing of a cell that is not SEEN.
uint8 SEEN=0
uint8 FIXED_TO_THE_CAMERA=1
uint8 BLANK=2
uint8 GLARE=3
uint8 TOO_DARK=4
uint8 BLURRED=5
uint8 NO_SIGNAL=6
uint32 columns
uint32 rows
uint8[] causes
# 1 for the cells whose marks are taken out of the mask, else 0.
uint8[] hidden

# Of the cells that are seen: a pixel's noise as a share of its light, and the blur's standard
# deviation. Both are NaN if the camera has no signal.
float64 noise
float64 blur_px

# How many frames in a row, up to this one, have only repeated an earlier one.
uint32 repeats

# Since the registration node started: the RGB frames that it received before this one, and how many
# of those it could not read.
uint64 received_before
uint64 unreadable_before
