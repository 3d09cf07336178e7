pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)

# Each file in graphs/ becomes one {"NAME", "TEXT"} entry of the table in shipped_graphs.cpp.
file(GLOB graph_files CONFIGURE_DEPENDS graphs/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${graph_files})
set(graph_entries "")
foreach(graph_file IN LISTS graph_files)
  cmake_path(GET graph_file STEM graph_name)
  file(READ ${graph_file} graph_text)
  string(APPEND graph_entries "{\"${graph_name}\", R\"yaml(${graph_text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/shipped_graphs.inc CONTENT "@graph_entries@" @ONLY)

skysift_folder_library(config)
target_include_directories(skysift_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(skysift_config PUBLIC skysift_pipeline PRIVATE PkgConfig::yaml)
