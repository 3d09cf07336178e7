find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(skysift_app STATIC ${sources})
target_compile_definitions(skysift_app PUBLIC SKYSIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(skysift_app PUBLIC skysift_config skysift_stages $<TARGET_NAME_IF_EXISTS:skysift_cuda>)

add_executable(skysift main.cpp)
target_link_libraries(skysift PRIVATE skysift_app CLI11::CLI11)
