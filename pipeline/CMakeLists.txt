find_package(spdlog REQUIRED)
pkg_check_modules(libav REQUIRED IMPORTED_TARGET libavformat>=59.27 libavcodec libavutil libswscale)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)

skysift_folder_library(pipeline)
target_compile_definitions(skysift_pipeline PUBLIC MSGPACK_NO_BOOST)
target_link_libraries(skysift_pipeline PUBLIC spdlog::spdlog PkgConfig::libav PkgConfig::zmq Threads::Threads)
