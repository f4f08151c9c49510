find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# All but main(), which the Python package has its own of.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(tensel_cli STATIC ${sources})
tensel_unite(tensel_cli ${sources})
target_compile_definitions(tensel_cli PRIVATE TENSEL_VERSION="${PROJECT_VERSION}")
# The time goes in the library. This is mostly CLI11's templates, which are slow to optimise.
target_compile_options(tensel_cli PRIVATE $<$<CONFIG:Release>:-O1>)
if(NOT TENSEL_UNITY_BUILD)
  target_precompile_headers(tensel_cli PRIVATE <CLI/CLI.hpp> <fmt/format.h> <nlohmann/json.hpp>)
endif()
target_link_libraries(tensel_cli PRIVATE tensel tensel_warnings CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  Threads::Threads)

if(TENSEL_BUILD_CLI)
  add_executable(tensel_command main.cpp)
  set_target_properties(tensel_command PROPERTIES OUTPUT_NAME tensel RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(tensel_command PRIVATE tensel_cli tensel tensel_warnings)
endif()
