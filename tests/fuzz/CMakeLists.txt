# scripts/fuzz builds these. In the tests' own tree they are only listed, which gives the linter their flags.
function(fuzzer name)
  if(LEVEE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

fuzzer(config levee_config)
fuzzer(dates_and_ranges levee_policy)
fuzzer(directives_and_cookies levee_policy)
fuzzer(entries levee_policy)
fuzzer(framing levee_http)
fuzzer(purge_patterns levee_policy)
fuzzer(route_patterns levee_policy)

# The rest of their layer would bring all the networking along.
foreach(name entry label pages shorthand)
  target_sources(fuzz_entries PRIVATE ${PROJECT_SOURCE_DIR}/proxy/store/${name}.cpp)
endforeach()
