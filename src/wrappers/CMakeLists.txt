# Makes bin/NAME, which runs the compiler in the environment's `variable`, or else `default`.
function(weft_wrapper name language variable default package)
    set(wrapper ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    configure_file(wrapper.sh.in ${wrapper} @ONLY FILE_PERMISSIONS
        OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    install(PROGRAMS ${wrapper} DESTINATION bin)
endfunction()

weft_wrapper(mpicc C WEFT_CC cc gcc)
weft_wrapper(mpicxx C++ WEFT_CXX c++ g++)
