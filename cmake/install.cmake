# What `cmake --install` installs, and the Debian package that `cpack` makes of the same files.
# The command looks for the library there, and not in a folder named after the architecture.
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dropforge)
install(TARGETS dropforge EXPORT dropforge INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT dropforge NAMESPACE dropforge:: FILE dropforge-targets.cmake
  DESTINATION ${package_folder})
# Before version 1, a minor release may change the interface.
write_basic_package_version_file(dropforge-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/dropforge-config.cmake ${PROJECT_BINARY_DIR}/dropforge-config-version.cmake
  DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
if(DROPFORGE_COMMAND)
  install(TARGETS command)
endif()

# A project that includes this one has packages of its own.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Dropforge project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fast compiler toolkit for LLVM-compatible IR")
  set(CPACK_PACKAGE_DESCRIPTION "The dropforge command, and the C++ library with its headers.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # For linking, inline assembly and the prompt's line editing, and for other targets.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, binutils, libedit2")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-22")
  include(CPack)
endif()
