find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_main STATIC kit/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC Catch2::Catch2 rapidcheck)

# unit/NAME tests the layer NAME, and can reach only that layer and those below it.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  add_executable(test_${layer} ${sources})
  target_link_libraries(test_${layer} PRIVATE test_main levee_${layer})
  target_compile_definitions(test_${layer} PRIVATE LEVEE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME unit/${layer} COMMAND test_${layer})
endforeach()
