find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Vulkan REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/fuzz/[^/]*$")
add_executable(tensel_tests ${sources})
tensel_unite(tensel_tests ${sources})
target_include_directories(tensel_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tensel_tests PRIVATE tensel tensel_warnings fmt::fmt GTest::gmock GTest::gtest_main rapidcheck
  Vulkan::Vulkan)
# More would spend longer compiling the tests than it saves running them.
target_compile_options(tensel_tests PRIVATE $<$<CONFIG:Release>:-Og>)
# RapidCheck uses std::aligned_storage, which C++23 deprecates and Clang reports even in a system header.
target_compile_options(tensel_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
target_precompile_headers(tensel_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h>)

add_test(NAME tensel_tests COMMAND tensel_tests)
set_tests_properties(tensel_tests PROPERTIES ENVIRONMENT "TENSEL_VALIDATE=1;TENSEL_CACHE_DIR=")

add_subdirectory(fuzz)
