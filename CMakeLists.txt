cmake_minimum_required(VERSION 3.25)
project(skysift VERSION 0.1.0 LANGUAGES CXX)

option(SKYSIFT_CUDA "Build the CUDA back end if nvcc 12 or later is found" ON)
option(SKYSIFT_TESTS "Build the tests and benchmarks" OFF)
option(SKYSIFT_WERROR "Treat compiler warnings as errors" OFF)
set(SKYSIFT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Only explicit multiply-adds are fused, so that the back ends agree bit for bit.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-math-errno>")
if(SKYSIFT_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
if(SKYSIFT_SANITIZE)
  add_compile_options(-fsanitize=${SKYSIFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SKYSIFT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
# Shared math uses operators, which scalable vectors lack. The x86 targets here add nothing that it needs.
set(SKYSIFT_HIGHWAY_TARGETS
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# In a unity build, the C++ files of each folder are compiled as one, which takes a third of the time. Their
# private names must therefore differ. Kernels stay apart: Highway includes them once for each instruction set.
function(skysift_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "(_cpu\\.cpp|/cpu_kernels\\.cpp|\\.cu)$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library skysift_NAME from every source file below the current folder.
function(skysift_folder_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  add_library(skysift_${name} STATIC ${sources})
  target_include_directories(skysift_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  skysift_unite_folders(skysift_${name})
endfunction()

include(cuda/FindCompiler.cmake)

add_subdirectory(pipeline)
add_subdirectory(stages)
add_subdirectory(config)
if(SKYSIFT_WITH_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(app)
add_subdirectory(packaging)
add_subdirectory(library)
if(SKYSIFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
