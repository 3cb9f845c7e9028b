cmake_minimum_required(VERSION 3.16)
project(crack_inspect_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Centreline.msg msg/Crack.msg msg/CrackArray.msg msg/Homography.msg
  msg/Intake.msg msg/Visibility.msg
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs)

# rosidl has already declared a Python package of this name, with its own __init__.py, so
# ament_python_install_package would clash. The sources go into that package instead.
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/*.py)
list(FILTER modules EXCLUDE REGEX "/__init__\\.py$")
install(FILES ${modules} DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
foreach(folder checkup cli frames fusion inference learning models nodes registration reporting
    simulation survey visibility)
  install(DIRECTORY ${PROJECT_NAME}/${folder}
    DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE)
endforeach()

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/crack-inspect DESTINATION bin)
install(PROGRAMS scripts/inspect scripts/play examples/crack_share.py DESTINATION lib/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
