# A part of a crack that lies in one frame, as points about two pixels apart.

bool is_branch
# In the RGB frame. (0, 0) is the centre of the top-left pixel.
float32[] x_px
float32[] y_px
# In mm if the crack has a scale, else in pixels. NaN where it is not resolved.
float32[] width
