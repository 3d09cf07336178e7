find_package(spdlog REQUIRED)
pkg_check_modules(libav REQUIRED IMPORTED_TARGET libavformat>=59.27 libavcodec libavutil libswscale
  libswresample)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(exif REQUIRED libexif)

skysift_folder_library(pipeline)
target_compile_definitions(skysift_pipeline PUBLIC MSGPACK_NO_BOOST)
target_link_libraries(skysift_pipeline PUBLIC spdlog::spdlog PkgConfig::libav PkgConfig::zmq Threads::Threads)
target_link_libraries(skysift_pipeline PRIVATE PkgConfig::sqlite ${exif_LINK_LIBRARIES})

# Stills are decoded and encoded with vectors, libjpeg-turbo and libdeflate.
pkg_check_modules(stills REQUIRED libjpeg libdeflate)
target_include_directories(skysift_pipeline SYSTEM PRIVATE ${highway_INCLUDE_DIRS} ${stills_INCLUDE_DIRS})
target_link_libraries(skysift_pipeline PRIVATE ${highway_LINK_LIBRARIES} ${stills_LINK_LIBRARIES})
set_source_files_properties(sources/jpeg/decode_cpu.cpp media/images/jpeg_scan_cpu.cpp
  PROPERTIES COMPILE_DEFINITIONS ${SKYSIFT_HIGHWAY_TARGETS})

# GStreamer's RTSP and SDP libraries are used alone, with no plug-ins, and by one folder only.
pkg_check_modules(rtsp REQUIRED gstreamer-rtsp-1.0>=1.18 gstreamer-sdp-1.0 gio-2.0)
target_include_directories(skysift_pipeline SYSTEM PRIVATE ${rtsp_INCLUDE_DIRS} ${exif_INCLUDE_DIRS})
target_link_libraries(skysift_pipeline PRIVATE ${rtsp_LINK_LIBRARIES})
