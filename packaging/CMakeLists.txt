# The component `runtime`: the program and what goes with it. CPack makes the Debian package of it.
include(GNUInstallDirs)

install(TARGETS skysift RUNTIME COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/config/graphs DESTINATION ${CMAKE_INSTALL_DATADIR}/skysift COMPONENT runtime)

# The manual keeps the checkout's layout, with all that it links to.
foreach(path README.md CHANGELOG.md CONTRIBUTING.md LICENSE NOTICE docs config/graphs examples python/README.md)
  cmake_path(GET path PARENT_PATH folder)
  set(kind FILES)
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${path})
    set(kind DIRECTORY)
  endif()
  install(${kind} ${PROJECT_SOURCE_DIR}/${path} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder} COMPONENT runtime)
endforeach()
install(FILES debian/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime)

# systemd looks in lib, whatever the folder for libraries is called.
install(FILES systemd/skysift.service DESTINATION lib/systemd/system COMPONENT runtime)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME skysift.conf COMPONENT runtime)

install(FILES completions/skysift.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  RENAME skysift COMPONENT runtime)
install(FILES completions/skysift.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions
  RENAME _skysift COMPONENT runtime)

# The program writes its own man page. Doing that here lets a build of that one target be installed.
set(man_page ${CMAKE_CURRENT_BINARY_DIR}/skysift.1.gz)
install(CODE "
  file(REMOVE \"${man_page}\")
  execute_process(COMMAND \"$<TARGET_FILE:skysift>\" --man-page COMMAND gzip --best --no-name
    OUTPUT_FILE \"${man_page}\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT runtime)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT runtime)

# After an installation with sudo, CMake's list of the installed files is root's, and could not be written again.
install(CODE "file(REMOVE \"${PROJECT_BINARY_DIR}/install_manifest.txt\"
  \"${PROJECT_BINARY_DIR}/install_manifest_\${CMAKE_INSTALL_COMPONENT}.txt\")" ALL_COMPONENTS)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL runtime)
set(CPACK_DEB_COMPONENT_INSTALL ON)
# Whoever builds the package maintains it, and says so as to Debian's own tools.
set(CPACK_PACKAGE_CONTACT "Local build <root@localhost>")
if(DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
  set(CPACK_PACKAGE_CONTACT "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "features, stereo and flow from drone video")
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "skysift reads videos, photos, watched folders and RTSP cameras, runs a graph
of vision stages over them on an NVIDIA GPU or the CPU, and publishes or
records the results.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME skysift)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # NVIDIA's driver is loaded if it is there, so it is not among these.
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
