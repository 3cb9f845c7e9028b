# FLIR Lepton 3 on a USB (PureThermal) board, by ros-drivers/usb_cam.
# Checked against its source; not tried on hardware.
#   ros2 run usb_cam usb_cam_node_exe --ros-args -r __ns:=/lepton -p video_device:=/dev/video0 \
#     -p pixel_format:=mono16 -p image_width:=160 -p image_height:=120 -p framerate:=9.0
# A height of 122, with telemetry, works too.
thermal: /lepton/image_raw
