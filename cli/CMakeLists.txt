find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tensel_command ${sources})
set_target_properties(tensel_command PROPERTIES OUTPUT_NAME tensel RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(tensel_command PRIVATE TENSEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensel_command PRIVATE tensel tensel_warnings CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  Threads::Threads)
install(TARGETS tensel_command COMPONENT command)
