# FLIR Boson, by ctu-vras/flir_boson_usb. Checked against its source; not tried on hardware.
# It publishes best-effort, so its large frames need this package's DDS profile:
#   export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix --share crack_inspect_ros)/config/fastdds.xml
#   ros2 launch flir_boson_usb flir_boson.launch.xml dev:=/dev/video0 video_mode:=RAW16
# RAW16 gives mono16 counts. The default, YUV, works too, but its 8 bits hide faint cracks.
thermal: /flir_boson/image_raw
