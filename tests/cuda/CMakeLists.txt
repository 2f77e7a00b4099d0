if(WEFT_CUDA)
    add_subdirectory(driver)
endif()
