# FLIR Boson, by ctu-vras/flir_boson_usb. Checked against its source; not tried on hardware.
# It publishes best-effort, so its large frames need this package's DDS profile:
#   export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix --share crack_inspect_ros)/config/fastdds.xml
#   ros2 launch flir_boson_usb flir_boson.launch.xml dev:=/dev/video0 video_mode:=RAW16
# For a Boson 320, add sensor_type:=Boson_320.
# RAW16 gives mono16 counts. The default, YUV, works too, but its 8 bits hide faint cracks.
#
# That driver does not build on Humble. There, ros-drivers/usb_cam gives the same topic.
# For a Boson 320, the size is 320 by 256:
#   ros2 run usb_cam usb_cam_node_exe --ros-args -r __ns:=/flir_boson -p video_device:=/dev/video0 \
#     -p pixel_format:=mono16 -p image_width:=640 -p image_height:=512
thermal: /flir_boson/image_raw
