cmake_minimum_required(VERSION 3.22)
project(dropforge VERSION 0.1.0 LANGUAGES CXX)

option(DROPFORGE_COMMAND "Build the dropforge command, which needs CLI11" ${PROJECT_IS_TOP_LEVEL})
option(DROPFORGE_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(DROPFORGE_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(DROPFORGE_TESTS "Build the unit tests, examples and benchmarks; needs GoogleTest" OFF)
option(DROPFORGE_FUZZER "Build the fuzzer of the readers; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

  find_program(CCACHE ccache)
  if(CCACHE AND "${CMAKE_CXX_COMPILER_LAUNCHER}" MATCHES "^(ccache)?$")
    # With these settings, checkouts share results and a precompiled header does not stop caching.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  endif()
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS src/python/*.cpp)
list(REMOVE_ITEM library_sources "" ${python_sources} ${command_sources})

add_library(dropforge STATIC ${library_sources})
add_library(dropforge::dropforge ALIAS dropforge)
set_target_properties(dropforge PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(dropforge
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_compile_features(dropforge PUBLIC cxx_std_20)
target_compile_options(dropforge PRIVATE
  -fno-semantic-interposition -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
target_link_libraries(dropforge PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Viper's standard modules go into the library as string literals.
file(GLOB viper_modules CONFIGURE_DEPENDS stdlib/*.vp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viper_modules})
foreach(module IN LISTS viper_modules)
  cmake_path(GET module STEM name)
  file(READ ${module} text)
  string(APPEND viper_library "{\"${name}\", R\"viper(${text})viper\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/viper_library.inc CONTENT "@viper_library@" @ONLY)
set_source_files_properties(src/viper/library.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

if(DROPFORGE_COMMAND)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_executable(command ${command_sources})
  set_target_properties(command PROPERTIES OUTPUT_NAME dropforge)
  target_include_directories(command PRIVATE src)
  target_compile_definitions(command PRIVATE DROPFORGE_VERSION="${PROJECT_VERSION}")
  # Parsing a command line takes microseconds however it is compiled; optimising CLI11 takes long.
  set_source_files_properties(src/cli/invocation.cpp src/cli/project.cpp PROPERTIES COMPILE_OPTIONS -O1)
  target_link_libraries(command PRIVATE dropforge CLI11::CLI11 nlohmann_json::nlohmann_json)
  # Loading libstdc++.so would take longer than compiling a small program.
  target_link_options(command PRIVATE -static-libstdc++ LINKER:--gc-sections,--as-needed,-O1)
  # Programs that the command runs may call the C interface.
  target_link_options(command PRIVATE
    LINKER:--undefined=dropforge_create,--export-dynamic-symbol=dropforge_*)
endif()

if(DROPFORGE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(extension NOMINSIZE NB_SUPPRESS_WARNINGS ${python_sources})
  set_target_properties(extension PROPERTIES OUTPUT_NAME _native)
  target_include_directories(extension PRIVATE src)
  target_compile_definitions(extension PRIVATE DROPFORGE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(extension PRIVATE dropforge)
  # With no exports to resolve and no libstdc++.so to load, the import is several times faster.
  target_link_options(extension PRIVATE
    -static-libstdc++ LINKER:--gc-sections,--as-needed,--exclude-libs,ALL)
  if(SKBUILD)
    install(TARGETS extension LIBRARY DESTINATION dropforge)
  else()
    # Beside the package's sources, so that an edit to those needs no build.
    set_target_properties(extension PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/dropforge)
  endif()
endif()

if(DROPFORGE_FUZZER OR DROPFORGE_TESTS)
  # Without libFuzzer it is only there to be compiled and linted.
  add_library(fuzz_readers OBJECT tests/fuzz/mutator.cpp tests/fuzz/readers.cpp)
  target_include_directories(fuzz_readers PRIVATE src)
  target_link_libraries(fuzz_readers PUBLIC dropforge)
endif()
if(DROPFORGE_FUZZER)
  target_compile_options(dropforge PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_readers)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

if(DROPFORGE_INSTALL)
  include(cmake/install.cmake)
endif()

if(DROPFORGE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)

  # Builds `source` as bin/<folder>/<stem>, and names the target in `program`.
  function(add_program source folder)
    cmake_path(GET source STEM stem)
    add_executable(${stem} ${source})
    set_target_properties(${stem} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${folder})
    target_link_libraries(${stem} PRIVATE dropforge)
    set(program ${stem} PARENT_SCOPE)
  endfunction()

  # Tests take far longer to compile than to run, hence -O0 and the precompiled header.
  file(CONFIGURE OUTPUT test_header.cpp CONTENT "")
  add_library(test_header OBJECT ${PROJECT_BINARY_DIR}/test_header.cpp)
  target_precompile_headers(test_header PRIVATE <gtest/gtest.h>)
  target_compile_options(test_header PUBLIC -O0)
  target_compile_definitions(test_header PUBLIC DROPFORGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(test_header PUBLIC src)
  target_link_libraries(test_header PUBLIC GTest::gtest_main)

  file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/*_test.cpp)
  foreach(source IN LISTS test_sources)
    add_program(${source} tests)
    target_link_libraries(${program} PRIVATE test_header)
    target_precompile_headers(${program} REUSE_FROM test_header)
    add_test(NAME ${program} COMMAND ${program})
  endforeach()

  file(GLOB example_sources CONFIGURE_DEPENDS examples/*.cpp)
  foreach(source IN LISTS example_sources)
    add_program(${source} examples)
  endforeach()

  file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
  foreach(source IN LISTS bench_sources)
    add_program(${source} bench)
    target_include_directories(${program} PRIVATE src)
  endforeach()
endif()
