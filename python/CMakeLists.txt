find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The build folder holds the whole package, so PYTHONPATH can point at this folder of it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tensel)
file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS tensel/*.py tensel/py.typed)
foreach(file IN LISTS package_files)
  configure_file(${file} ${package}/ COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
tensel_unite(_core ${sources})
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(_core PRIVATE tensel_cli tensel tensel_warnings)
# Drivers carry their own copies of the shader libraries, which must not bind to these.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# The C++ library of the system, or one that another package has loaded, may be older than GCC's.
target_link_options(_core PRIVATE -static-libstdc++)
if(NOT TENSEL_UNITY_BUILD)
  target_precompile_headers(_core PRIVATE src/bindings.h)
endif()

nanobind_add_stub(tensel_stubs MODULE tensel._core RECURSIVE PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
  OUTPUT ${package}/_core/__init__.pyi ${package}/_core/image.pyi ${package}/_core/nn.pyi DEPENDS _core
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt)

install(TARGETS _core LIBRARY DESTINATION tensel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${package}/_core DESTINATION tensel COMPONENT python EXCLUDE_FROM_ALL)
tensel_install_notices(tensel/notices COMPONENT python EXCLUDE_FROM_ALL)
file(GLOB nanobind_notice ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_notice} DESTINATION tensel/notices RENAME nanobind.txt COMPONENT python EXCLUDE_FROM_ALL)
# nanobind's hash table has its licence only at the top of its headers.
install(FILES ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h DESTINATION tensel/notices OPTIONAL
  COMPONENT python EXCLUDE_FROM_ALL)
