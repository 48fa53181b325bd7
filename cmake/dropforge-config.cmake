# Read by find_package(dropforge). It defines the target dropforge::dropforge.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/dropforge-targets.cmake)
