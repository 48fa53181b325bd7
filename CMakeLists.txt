cmake_minimum_required(VERSION 3.22)
project(dropforge VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
add_library(dropforge STATIC ${library_sources})
target_include_directories(dropforge PUBLIC include PRIVATE src)
target_compile_options(dropforge PRIVATE -Wall -Wextra)
target_link_libraries(dropforge PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
