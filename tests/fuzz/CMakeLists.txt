# Every build of the tests compiles these, so that they keep up with the library. Only linking needs libFuzzer.
foreach(name glsl module npy onnx)
  add_library(fuzz_${name}_code OBJECT ${name}.cpp)
  target_include_directories(fuzz_${name}_code PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${name}_code PRIVATE tensel tensel_warnings)
  if(TENSEL_BUILD_FUZZERS)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_code tensel)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
target_include_directories(fuzz_onnx_code SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# glslang is built without the type information that this check links to.
if(TENSEL_BUILD_FUZZERS)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernel/glslang.cpp TARGET_DIRECTORY tensel
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr SKIP_PRECOMPILE_HEADERS ON)
endif()
