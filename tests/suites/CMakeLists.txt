find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_suite(NAME [PROPERTY VALUE]...) runs test_NAME.py in this folder of the build tree.
function(add_suite name)
  add_test(NAME suite/${name}
    COMMAND ${CMAKE_COMMAND} -E env LEVEE_BINARY=$<TARGET_FILE:levee> LEVEE_BUILD=${PROJECT_BINARY_DIR}
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py --verbose)
  set_tests_properties(suite/${name} PROPERTIES TIMEOUT 600 ${ARGN})
endfunction()

add_suite(conformance)
add_suite(dashboard LABELS full)
add_suite(demo LABELS full)
add_suite(django LABELS full)
add_suite(example LABELS full)
add_suite(install)
add_suite(manual)
add_suite(names LABELS full)
add_suite(packages LABELS full TIMEOUT 7200)
add_suite(reloads LABELS full)
add_suite(soak LABELS full RUN_SERIAL ON)
add_suite(tls LABELS full)
add_suite(wordpress LABELS full)
