# What `cmake --install` installs, and the .deb that CPack makes of it.
include(GNUInstallDirs)

install(TARGETS levee)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs conf TYPE DOC)

# Only the .deb has the service, since only its scripts make the user that it runs as.
install(FILES conf/levee.yaml DESTINATION /etc/levee COMPONENT service EXCLUDE_FROM_ALL)
install(FILES conf/levee.service DESTINATION lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)

# The distribution's C++ library may be older than the compiler's, so the .deb brings that along.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
install(CODE "
  set(folder \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/levee)
  file(MAKE_DIRECTORY \${folder})
  execute_process(COMMAND ${CMAKE_STRIP} ${runtime} -o \${folder}/libstdc++.so.6 COMMAND_ERROR_IS_FATAL ANY)"
  COMPONENT service EXCLUDE_FROM_ALL)
set_target_properties(levee PROPERTIES INSTALL_RPATH $ORIGIN/../lib/levee)

set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} levee ALL / ${PROJECT_BINARY_DIR} levee service /)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Levee developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "caching reverse proxy for concentrated traffic")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "On its own, Levee is a complete HTTP cache for one machine. Given Redis nodes,
any number of proxies act as one, and fetch each thing once for the whole fleet.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file IN ITEMS conffiles postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
include(CPack)
