# A crack, from all the frames that have shown it so far. The names are those of cracks.csv.
# A number that is not known is NaN.

# It holds for the whole segment. When two cracks turn out to be one, the lower id stays.
uint32 crack_id

float64 length_px
float64 width_mean_px
float64 width_max_px
float64 total_length_px
float64 width_mean_uncertainty_px
float64 width_max_uncertainty_px
float64 width_below_px

float64 length_mm
float64 width_mean_mm
float64 width_max_mm
float64 total_length_mm
float64 width_mean_uncertainty_mm
float64 width_max_uncertainty_mm
float64 width_below_mm

string MEASURED="measured"
string BELOW="below"
string NOT_MEASURABLE="not measurable"
string width_status
# The greatest width in words, and its class. Without a width in mm the class is empty.
string width
string width_class
# What the millimetres rest on: mm_per_px, depth, range or standoff.
string scale

# From 0 to 1, by the second look. NaN if it abstained or is off.
float64 confidence

# If it is map cracking, the area that it covers.
float64 area_px2
float64 area_mm2

uint32 branches
bool cut_off
float64 orientation_deg
uint32 frames

# Its best frame's name, and the robot's pose then. pose.header has that frame's stamp, and an
# empty frame_id if there was no pose.
string frame
geometry_msgs/PoseStamped pose
float64 latitude
float64 longitude

Centreline[] centrelines
