add_subdirectory(fuzz)
if(LEVEE_SANITIZE MATCHES fuzzer)
  return()
endif()

# g++ warns that ThreadSanitizer does not follow the fences in Asio.
if(LEVEE_SANITIZE STREQUAL thread)
  target_compile_options(levee_net PRIVATE -Wno-tsan)
endif()

execute_process(COMMAND node --print process.versions.node OUTPUT_VARIABLE node_version)
if(NOT node_version VERSION_GREATER_EQUAL 26)
  message(FATAL_ERROR "The tests need Node.js 26 or later, as `node` on the PATH.")
endif()

find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(decoders REQUIRED IMPORTED_TARGET zlib libbrotlidec libzstd)

add_library(test_main STATIC kit/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC Catch2::Catch2 rapidcheck)

# unit/NAME tests the layer NAME, and can reach only that layer and those below it.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
if(NOT LEVEE_SANITIZE)
  list(REMOVE_ITEM layers server)  # It counts allocations through a sanitizer's hooks.
endif()
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  add_executable(test_${layer} ${sources})
  target_link_libraries(test_${layer} PRIVATE test_main levee_${layer})
  target_compile_definitions(test_${layer} PRIVATE LEVEE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME unit/${layer} COMMAND test_${layer})
  set_tests_properties(unit/${layer} PROPERTIES TIMEOUT 300)
endforeach()

# The kit links none of the proxy's code: it drives the real program from outside.
file(GLOB sources CONFIGURE_DEPENDS kit/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(test_kit STATIC ${sources})
target_link_libraries(test_kit PUBLIC test_main Boost::json Threads::Threads PRIVATE PkgConfig::yaml PkgConfig::decoders)
target_link_libraries(test_kit PRIVATE PkgConfig::nghttp2)

file(GLOB sources CONFIGURE_DEPENDS scenarios/*.cpp)
add_executable(test_scenarios ${sources})
target_link_libraries(test_scenarios PRIVATE test_kit)
target_compile_definitions(test_kit PRIVATE LEVEE_BUILT_BINARY="$<TARGET_FILE:levee>")
add_dependencies(test_scenarios levee)

# Each scenario is a test of its own, with its own ports and processes, so any number can run at once. Those
# tagged [busy] keep every core to themselves.
include(Catch)
catch_discover_tests(test_scenarios TEST_SPEC "~[busy]~[full]" TEST_PREFIX scenario/
  PROPERTIES TIMEOUT 180 ENVIRONMENT LEVEE_SHOW_LOGS=1)
catch_discover_tests(test_scenarios TEST_SPEC "[busy]" TEST_PREFIX busy/
  PROPERTIES RUN_SERIAL ON TIMEOUT 300 ENVIRONMENT LEVEE_SHOW_LOGS=1)

# The heavy ones are tagged [.][full], which hides them from the listing above.
catch_discover_tests(test_scenarios TEST_SPEC "[full]" TEST_PREFIX full/
  PROPERTIES LABELS full TIMEOUT 900 ENVIRONMENT LEVEE_SHOW_LOGS=1)
