# Those that are linked are also in cmake/tensel-config.cmake.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SPIRV-Headers REQUIRED)
find_package(SPIRV-Tools REQUIRED)
find_package(SPIRV-Tools-opt REQUIRED)
find_package(Threads REQUIRED)
find_package(spirv_cross_core REQUIRED)
find_package(glslang REQUIRED)
find_package(JPEG REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# Only the headers: these libraries are loaded at run time.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_path(EGL_INCLUDE_DIR EGL/egl.h REQUIRED)
find_path(GLES_INCLUDE_DIR GLES3/gl3.h REQUIRED)
pkg_check_modules(tensel_modules REQUIRED IMPORTED_TARGET libxxhash spng libexif zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
foreach(name names program webgl2 webgpu)
  file(READ web/runtime/${name}.js ${name}_js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/runtime/${name}.js)
endforeach()
configure_file(web/runtime_text.cpp.in runtime_text.cpp @ONLY)
add_library(tensel STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/runtime_text.cpp)
add_library(tensel::tensel ALIAS tensel)
target_compile_features(tensel PUBLIC cxx_std_23)
target_include_directories(tensel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tensel SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR} ${EGL_INCLUDE_DIR} ${GLES_INCLUDE_DIR}
  ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tensel PRIVATE
  "$<BUILD_INTERFACE:tensel_warnings;SPIRV-Headers::SPIRV-Headers;nlohmann_json::nlohmann_json>"
  fmt::fmt SPIRV-Tools-static Threads::Threads
  glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits spirv-cross-core SPIRV-Tools-opt
  PkgConfig::tensel_modules JPEG::JPEG
  ${CMAKE_DL_LIBS})
# Tables stay apart, as they share names or open enums, and so do files that need a form of their own of SPIR-V's header.
list(FILTER sources EXCLUDE REGEX "/(onnx/operators/.*|ir/(kernel|scalar_table)|kernel/(module.*|shader))\\.cpp$")
tensel_unite(tensel ${sources})
# Nearly every file includes these, and parsing them is most of its compile time.
target_precompile_headers(tensel PRIVATE
  <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span>
  <string> <unordered_map> <variant> <vector> <fmt/ranges.h>)
