# The cracks in one RGB frame, whose header this is.
std_msgs/Header header

# Unless this is "inspected", an empty list says nothing of the surface.
# The others are "partly inspected", "too dark", "no signal", "blurred", "glare", "blank", "frozen"
# and "unregistered". The topic `visibility` says which parts of the frame were seen.
string INSPECTED="inspected"
string coverage
# The narrowest crack that this frame could have shown. NaN if it is not known.
float64 narrowest_px
float64 narrowest_mm

# It changes when tracking is lost, and is 0 for a frame that has no place on any segment.
uint32 segment

Crack[] cracks
# How many more marks in view the second look doubts. They go to doubtful.csv.
uint32 doubtful

# Every RGB frame so far, this one too, by what became of it. run.json has the same numbers.
string[] frame_states
uint64[] frame_counts
