# What `cmake --install` and CPack give: the library for find_package(tensel), and the command.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tensel)
install(TARGETS tensel EXPORT tensel-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tensel TYPE INCLUDE)
install(EXPORT tensel-targets NAMESPACE tensel:: DESTINATION ${package_folder})
write_basic_package_version_file(tensel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/tensel-config.cmake ${PROJECT_BINARY_DIR}/tensel-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
if(TENSEL_BUILD_CLI)
  install(TARGETS tensel_command)
  tensel_install_notices(${CMAKE_INSTALL_DOCDIR}/notices)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT Tensel)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What tensel-config.cmake looks for. glslang's CMake package names the programs of glslang-tools.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pkgconf, spirv-tools, glslang-dev, glslang-tools, libspirv-cross-c-shared-dev, \
libfmt-dev, libxxhash-dev, libspng-dev, zlib1g-dev, libjpeg-dev, libexif-dev, libvulkan1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
include(CPack)
