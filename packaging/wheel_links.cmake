# The last step of installing into a wheel, which cannot hold links. A copy in a link's place could
# be loaded as a second MPI. So a name for the linker becomes a linker script, and other names go:
# mpirun's audit module answers for those.
file(GLOB libraries "${CMAKE_INSTALL_PREFIX}/lib/*.so*")
foreach(library IN LISTS libraries)
    if(IS_SYMLINK "${library}")
        file(READ_SYMLINK "${library}" target)
        file(REMOVE "${library}")
        if(library MATCHES "\\.so$")
            file(WRITE "${library}" "INPUT(${target})\n")
        endif()
    endif()
endforeach()
