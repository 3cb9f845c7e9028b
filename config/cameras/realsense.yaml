# Intel RealSense, by IntelRealSense/realsense-ros. Checked against its source; not tried on hardware.
#   ros2 launch realsense2_camera rs_launch.py
# The topic is /CAMERA_NAMESPACE/CAMERA_NAME/color/image_raw, and both default to camera.
# Its infra1 and infra2 streams are near infrared, not thermal.
rgb: /camera/camera/color/image_raw
