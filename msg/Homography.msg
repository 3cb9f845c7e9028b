# How one thermal frame lies on one RGB frame.

# The RGB frame's header, and the thermal frame's.
std_msgs/Header header
std_msgs/Header thermal_header

uint32 rgb_width
uint32 rgb_height
# Both 0 if there was no thermal frame to pair with.
uint32 thermal_width
uint32 thermal_height

# Row-major, from thermal to RGB pixels. (0, 0) is the centre of the top-left pixel.
float64[9] rgb_from_thermal

# Which pixels it relates. If a camera's d is empty here, they are the raw image's. Otherwise they
# are those of the image undistorted with this k and d, keeping k as its camera matrix.
sensor_msgs/CameraInfo rgb_lens
sensor_msgs/CameraInfo thermal_lens

# This pair supports it.
string MEASURED="measured"
# Taken from the rig or from earlier frames.
string HELD="held"
# Nothing is trustworthy yet: it is the best guess.
string UNCALIBRATED="uncalibrated"
string status

# How far this pair lay from what earlier ones predicted, in RGB pixels. NaN unless measured.
float64 residual_px

# How much later than the RGB camera the thermal camera stamps the same instant.
float64 lag_ms
