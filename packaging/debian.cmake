# CPack reads this for each kind of package. The .deb keeps to /opt/weft, and to names that no
# other MPI has: it adds nothing to the loader's path, and changes none of Debian's alternatives.
if(CPACK_GENERATOR STREQUAL DEB)
    set(CPACK_PACKAGING_INSTALL_PREFIX /opt/weft)
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_links.cmake)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION devel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libucx0, libdw1, gcc, g++, gfortran, libc6-dev")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpmix-dev, libhwloc-dev, environment-modules")
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
        "Put /opt/weft/bin on PATH, load the module weft, or run mpicc.weft and mpirun.weft.")
endif()
