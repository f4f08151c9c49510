# Another project, which uses an installed Tensel or, with TENSEL_SOURCE, builds it as a subdirectory.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(TENSEL_SOURCE)
  add_subdirectory(${TENSEL_SOURCE} tensel EXCLUDE_FROM_ALL)
else()
  find_package(tensel 0.1 REQUIRED)
endif()

add_executable(consumer main_job.cpp)
target_link_libraries(consumer PRIVATE tensel::tensel)
