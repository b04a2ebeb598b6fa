# Each folder is one library. A layer links only what stands above it in this file.
function(levee_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(levee_${name} STATIC ${sources})
  target_include_directories(levee_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(levee_${name} PUBLIC Boost::headers fmt::fmt ${ARGN})
endfunction()

levee_layer(ring PkgConfig::xxhash)
levee_layer(sketch PkgConfig::xxhash)
levee_layer(http)
levee_layer(policy levee_http PkgConfig::xxhash)
levee_layer(config levee_policy PkgConfig::yaml Boost::url)
