# Compiles the given sources of each folder as one unit, which halves the build. Their private names must differ.
function(tensel_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TENSEL_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  # GCC takes each file of a unit for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(REPLACE / _ folder ${folder})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()
