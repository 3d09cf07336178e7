find_package(TBB REQUIRED)
pkg_check_modules(calibration_formats REQUIRED yaml-cpp>=0.7 expat)

skysift_folder_library(stages)
target_link_libraries(skysift_stages PUBLIC skysift_pipeline PkgConfig::highway TBB::tbb)
target_link_libraries(skysift_stages PRIVATE ${calibration_formats_LINK_LIBRARIES})
target_compile_definitions(skysift_stages PUBLIC ${SKYSIFT_HIGHWAY_TARGETS})
