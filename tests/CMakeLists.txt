find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(skysift_test_support STATIC ${support_sources})
target_link_libraries(skysift_test_support PUBLIC skysift_app)

# Makes a program from every source file below FOLDER.
function(skysift_test_program name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  skysift_unite_folders(${name})
  target_link_libraries(${name} PRIVATE skysift_test_support ${ARGN})
endfunction()

skysift_test_program(skysift_unit_tests unit GTest::gmock GTest::gtest_main)
skysift_test_program(skysift_conformance conformance skysift_library GTest::gmock GTest::gtest_main
  ${stills_LINK_LIBRARIES})
skysift_test_program(skysift_benchmarks benchmarks benchmark::benchmark)
# Tests take longer to optimise than to run.
target_compile_options(skysift_unit_tests PRIVATE -O0)
target_compile_options(skysift_conformance PRIVATE -O1)

# A test builds the example against the installed package. This target lets editors and clang-tidy read it.
add_library(skysift_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/own_stage/main.cpp)
target_include_directories(skysift_example PRIVATE ${PROJECT_SOURCE_DIR}/library ${PROJECT_SOURCE_DIR})

# A program of its own, since it puts a stand-in in place of the driver's decoders. So it needs no GPU.
if(SKYSIFT_WITH_CUDA)
  add_executable(skysift_nvdec_tests nvdec/decoder_exchange_test.cpp
    ${PROJECT_SOURCE_DIR}/cuda/nvdec/decoder_exchange.cpp)
  target_include_directories(skysift_nvdec_tests SYSTEM PRIVATE ${NVCODEC_INCLUDE_DIR})
  target_link_libraries(skysift_nvdec_tests PRIVATE skysift_pipeline GTest::gtest_main ${CMAKE_DL_LIBS})
  target_compile_options(skysift_nvdec_tests PRIVATE -O0)
  add_test(NAME nvdec COMMAND skysift_nvdec_tests)
endif()

add_test(NAME unit COMMAND skysift_unit_tests)
add_test(NAME conformance COMMAND skysift_conformance)
