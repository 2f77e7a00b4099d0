# What build systems and module systems read. Each file finds the prefix from its own place.
function(weft_describe template path)
    configure_file(${template} ${PROJECT_BINARY_DIR}/${path} @ONLY)
    get_filename_component(folder ${path} DIRECTORY)
    install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

weft_describe(weft.pc.in lib/pkgconfig/weft.pc)
if(WEFT_FORTRAN)
    weft_describe(weft-fortran.pc.in lib/pkgconfig/weft-fortran.pc)
endif()
weft_describe(WeftConfig.cmake.in lib/cmake/Weft/WeftConfig.cmake)
weft_describe(modulefile.in share/modulefiles/weft/${PROJECT_VERSION})

# Bash looks for a file with the command's name.
foreach(command mpirun mpiexec weft-info)
    install(FILES completion/weft.bash DESTINATION share/bash-completion/completions
            RENAME ${command})
endforeach()
install(FILES completion/weft.zsh DESTINATION share/zsh/site-functions RENAME _weft)

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/lib/cmake/Weft/WeftConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(FILES ${version_file} DESTINATION lib/cmake/Weft)

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md
              ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
        DESTINATION share/doc/weft)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/weft)

# The wheel, which pyproject.toml describes.
if(SKBUILD)
    install(SCRIPT wheel_links.cmake)
    if(WEFT_CARRIED_LICENSES)
        install(DIRECTORY ${WEFT_CARRIED_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
    endif()
endif()

# The .deb and the tarball, which scripts/package makes.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME weft)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/debian.cmake)
set(CPACK_PACKAGE_CONTACT "The Weft developers" CACHE STRING "The maintainer that the .deb names")
include(CPack)
