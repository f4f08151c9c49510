add_executable(tensel_example main_job.cpp)
set_target_properties(tensel_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(tensel_example PRIVATE tensel::tensel tensel_warnings)

find_package(Vulkan REQUIRED)
add_executable(tensel_own_device own_device/main.cpp)
set_target_properties(tensel_own_device PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(tensel_own_device PRIVATE tensel::tensel tensel_warnings Vulkan::Vulkan)
