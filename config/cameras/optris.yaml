# Optris PI or Xi, by evocortex/optris_drivers2. Checked against its source; not tried on hardware.
#   ros2 run optris_drivers2 optris_imager_node CAMERA.xml
# This is the imager's mono16 topic, so optris_colorconvert_node is not needed. The driver stamps
# frames as they reach it, and that lag is learnt.
thermal: /thermal_image
