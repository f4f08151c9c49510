# The licences of the libraries whose code is in Tensel's binaries or travels with them, as Debian and Ubuntu state them.
# GCC's C++ library is linked in too, but its runtime library exception asks for no notice.

# Takes further arguments for install().
function(tensel_install_notices destination)
  foreach(package IN ITEMS glslang-dev spirv-tools spirv-headers libspirv-cross-c-shared-dev libvulkan-dev
      libcli11-dev nlohmann-json3-dev libprotozero-dev libfmt-dev libxxhash-dev libspng-dev libexif-dev
      libjpeg62-turbo libjpeg-turbo8)
    if(NOT EXISTS /usr/share/doc/${package}/copyright)
      continue()
    endif()
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${destination} RENAME ${package}.txt ${ARGN})
  endforeach()
  # Those files cite this one for libexif.
  install(FILES /usr/share/common-licenses/LGPL-2.1 DESTINATION ${destination} OPTIONAL ${ARGN})
endfunction()
