cmake_minimum_required(VERSION 4.4)
project(tensel VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Compiles tensor programs into fused GPU shaders and runs them on any GPU")

option(TENSEL_BUILD_CLI "Build the tensel command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TENSEL_BUILD_PYTHON "Build the Python extension" OFF)
option(TENSEL_BUILD_TESTS "Build the C++ tests" OFF)
option(TENSEL_BUILD_FUZZERS "With the tests, link the libFuzzer targets; needs Clang" OFF)
option(TENSEL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Tensel needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()
# The host mostly follows pointers, where -O3 costs more time to build than it saves.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and looking for them would preprocess every file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Vulkan's structures are meant to be left zero where they are not named.
add_library(tensel_warnings INTERFACE)
target_compile_options(tensel_warnings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${TENSEL_WERROR}>:-Werror>)

include(cmake/notices.cmake)
add_subdirectory(src)
if(TENSEL_BUILD_CLI OR TENSEL_BUILD_PYTHON)
  add_subdirectory(cli)
endif()
if(TENSEL_BUILD_CLI)
  add_subdirectory(examples)
endif()
if(TENSEL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TENSEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
